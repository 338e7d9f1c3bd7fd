// Random matrices with a random input, for the tests of hardware backends.
#pragma once

#include "backend/multiplier.h"

// It points into itself, so it must not be moved.
typedef struct random_products {
    tri_ternary matrices[TRI_MAX_PRODUCTS];
    const tri_ternary *list[TRI_MAX_PRODUCTS];
    tri_product products[TRI_MAX_PRODUCTS];
    size_t count;
    tri_codes input;
} random_products;

// The matrices have these heights; 0 ends the list. `group` is 0, 64 or 128.
void random_products_make(random_products *made, size_t tokens, size_t cols, size_t group,
                          const size_t heights[TRI_MAX_PRODUCTS]);
void random_products_free(random_products *made);

// The oracle's sum over a group of a row, or over the row if the matrix has no groups.
int32_t oracle_sum(const tri_ternary *matrix, const int8_t *codes, size_t row, size_t group);

// Multiplies in one call, holds every result to the oracle, and gives the cycles that it took.
uint64_t random_products_check(const random_products *made, tri_multiplier *multiplier);
