// Norms and int8 codes for one token, as docs/numerics.md defines them.
#pragma once

#include "backend/backend.h"

// out = norm(x); `out` may be `x`. False when x is not finite.
bool tri_normalise(const tri_row_kernels *row, const tri_norm *norm, const float *x, size_t n,
                   float *out);

// The next two write codes up to the end of the last beat, and return their scale: NaN when the
// input is not finite.

// The codes of norm(x), without computing it. A norm with no gain stands for none.
float tri_quantise(const tri_row_kernels *row, const tri_norm *norm, const float *x, size_t n,
                   int8_t *codes);

// The codes of norm(relu(gate)^2 * up), from the integer sums and their scales.
float tri_quantise_gated(const tri_row_kernels *row, const tri_norm *norm, const int32_t *gate,
                         float gate_scale, const int32_t *up, float up_scale, size_t n,
                         int8_t *codes);
