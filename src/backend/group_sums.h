// The host's part of a product with group scales, for hardware that gives each group's sum.
#pragma once

#include "backend/multiplier.h"

// Applies the scales to one token's sums of some rows, in the order of numerics.md, and sets or
// adds to the product's values. The sums lie as [rows][groups], each `stride` after the last.
void tri_join_group_sums(const tri_product *product, const tri_codes *input, size_t token,
                         tri_interval rows, const int16_t *sums, size_t stride);
