// What the kernels share: the elementary functions of docs/numerics.md, and sums across a warp.
#pragma once

#include "backend/cuda/kernels/arguments.h"

#define TRI_ELEMENTARY DEVICE
#include "base/elementary.c" // NOLINT(bugprone-suspicious-include): the CPU's own, compiled again

enum { WARP = TRI_CUDA_WARP, PARTIALS = TRI_CUDA_PARTIALS };

typedef struct quad {
    ALIGNED float v[4];
} quad;

DEVICE unsigned least(unsigned a, unsigned b) {
    return a < b ? a : b;
}

DEVICE unsigned most(unsigned a, unsigned b) {
    return a > b ? a : b;
}

DEVICE unsigned ceil_div(unsigned size, unsigned unit) {
    return (size + unit - 1) / unit;
}

DEVICE void report(const tri_cuda_fault_site *site, uint32_t fault) {
    atomic_min(site->status,
               site->launch << TRI_CUDA_LAUNCH_SHIFT | site->layer << TRI_CUDA_LAYER_SHIFT | fault);
}

// ---- Numbers ----

// Magnitudes have the order of these bits, with infinity and NaN above all.
DEVICE uint32_t magnitude(float x) {
    return __float_as_uint(x) & 0x7FFFFFFF;
}

DEVICE bool is_finite(float x) {
    return fabsf(x) < INFINITY;
}

DEVICE int8_t code_of(float units) {
    return (int8_t)__float2int_rn(units);
}

// The floor gives a group of zeros the code 0.
DEVICE float group_peak(uint32_t largest) {
    return fmaxf(__uint_as_float(largest), __uint_as_float((127 - 64) << 23));
}

DEVICE float widen_half(uint32_t half, uint32_t type) {
    return type == TRI_BF16 ? __uint_as_float(half << 16) : widen_f16((uint16_t)half);
}

DEVICE float dense_at(const tri_cuda_matrix *matrix, size_t index) {
    if (matrix->type == TRI_F32) return ((const float *)matrix->weights)[index];
    return widen_half(((const uint16_t *)matrix->weights)[index], matrix->type);
}

// Where the scale of a row's group lies.
DEVICE size_t scale_index(unsigned groups, unsigned row, unsigned group) {
    return ((size_t)(row / TRI_SCALE_ROWS) * groups + group) * TRI_SCALE_ROWS +
           row % TRI_SCALE_ROWS;
}

DEVICE float exp32(float x) {
    if (!(x >= -64)) return x < 0 ? 0 : x; // a NaN comes through
    x = fminf(x, 88);
    const float n = rintf(x * 0x1.715476p0F);
    const float r = fmaf(n, 0x1.05c61p-29F, fmaf(n, -0x1.62e43p-1F, x));
    float p = fmaf(1.0F / 5040, r, 1.0F / 720);
    p = fmaf(fmaf(fmaf(p, r, 1.0F / 120), r, 1.0F / 24), r, 1.0F / 6);
    p = fmaf(fmaf(fmaf(p, r, 1.0F / 2), r, 1.0F), r, 1.0F);
    return p * __uint_as_float((uint32_t)(__float2int_rn(n) + 127) << 23);
}

// silu(x) is damped(x, x), and sigmoid(x) is damped(1, x).
DEVICE float damped(float value, float x) {
    return value / (1 + exp32(-x));
}

// ---- Across a warp. All its threads take part, and each run of `lanes` gets its own result ----

DEVICE float shuffle_float(float value, unsigned distance) {
    return __uint_as_float(shuffle_xor(__float_as_uint(value), distance));
}

DEVICE uint32_t warp_max(uint32_t value, unsigned lanes) {
    for (unsigned distance = lanes / 2; distance > 0; distance /= 2)
        value = most(value, shuffle_xor(value, distance));
    return value;
}

// The tree that ends a sum16. Addition commutes, so every lane has the bits of p[0].
DEVICE float sum16_total(float partial) {
    UNROLLED (unsigned distance = PARTIALS / 2; distance > 0; distance /= 2) {
        partial += shuffle_float(partial, distance);
    }
    return partial;
}

// sum16(x, x), by half a warp. A thread reads only the elements of its own partial sum.
DEVICE float sum_squares(const float *x, unsigned n) {
    float partial = 0;
    for (unsigned i = threadIdx.x % PARTIALS; i < n; i += PARTIALS)
        partial = fmaf(x[i], x[i], partial);
    return sum16_total(partial);
}

DEVICE float rms(float squares, unsigned n, float eps, const tri_cuda_fault_site *site) {
    const float r = sqrtf(squares / (float)n + eps);
    if (!is_finite(r)) report(site, TRI_CUDA_NOT_FINITE);
    return r;
}
