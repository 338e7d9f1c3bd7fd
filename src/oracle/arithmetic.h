// The oracle's own sums, elementary functions and number formats, named as in docs/numerics.md.
// From libm they take only what IEEE 754 defines to the bit: fma, sqrt, rint, frexp and ldexp.
#pragma once

#include "base/float.h"

float tri_oracle_sum16(const float *a, const float *b, size_t n);
double tri_oracle_sum16_f64(const double *a, const double *b, size_t n);

float tri_oracle_exp32(float x);
double tri_oracle_exp64(double x);
double tri_oracle_log64(double x);
void tri_oracle_sincos64(double x, double *sine, double *cosine);

// The nearest number that an f16 can hold, which may be infinite.
float tri_oracle_nearest_f16(float x);

void tri_oracle_widen_row(const tri_dense *matrix, size_t row, float *out);
