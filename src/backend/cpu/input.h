// A projection's input, one token at a time: its gate, norms, rotation and codes, as
// docs/numerics.md defines them. A value that is not finite sets `cpu->overflowed`.
#pragma once

#include "backend/cpu/cpu.h"

// out = norm(x); `out` may be `x`.
void tri_cpu_normalise(tri_cpu_backend *cpu, const tri_norm *norm, const float *x, size_t n,
                       float *out);

// The input in floats, for a dense matrix. The result is `spare`, unless the input is plain x.
const float *tri_cpu_input_values(tri_cpu_backend *cpu, const tri_input *input,
                                  const tri_projection *projection, size_t token, float *spare);

// The input as codes for a ternary matrix, up to the end of the last beat. False when it is not
// finite.
bool tri_cpu_input_codes(tri_cpu_backend *cpu, const tri_input *input,
                         const tri_projection *projection, size_t token, float *spare,
                         const tri_code_rows *out);
