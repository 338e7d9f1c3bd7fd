// A ternary product as a case. Each kernel in a set's list takes any shape, so each meets them all.
#pragma once

#include "kernels/harness.h"

typedef struct product {
    size_t rows, cols, tokens, group;
    size_t out_stride, codes_stride;
    tri_beat *beats;
    int8_t *codes;
    // With a `group`:
    size_t groups;
    uint16_t *weight_scales;
    float *code_scales;
    const float *addends; // unless NULL, what the product is added to
} product;

// Begins a case, with every weight, code and scale zero.
product begin_product(size_t rows, size_t cols, size_t tokens, size_t group);
void set_trit(const product *p, size_t row, size_t col, int trit);
size_t output_count(const product *p);

// Returns the sums, or with a `group` the values, on which all kernels agree.
const void *check_product(const product *p);

// Any number of tokens, a tile at a time.
void arrange_tokens(const tri_ternary_kernel *kernel, tri_arrange_task all);
