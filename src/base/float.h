// The three floating-point storage types. Widening is exact; narrowing rounds half to even.
#pragma once

#include <stddef.h>
#include <stdint.h>
#include <string.h>

typedef enum tri_float_type { TRI_F32, TRI_BF16, TRI_F16 } tri_float_type;

// A row-major matrix of unquantised numbers, such as the embedding.
typedef struct tri_dense {
    const void *values;
    tri_float_type type;
    size_t rows, cols;
} tri_dense;

static inline size_t tri_float_size(tri_float_type type) {
    return type == TRI_F32 ? 4 : 2;
}

static inline uint32_t tri_f32_bits(float value) {
    uint32_t bits;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

static inline float tri_f32_from_bits(uint32_t bits) {
    float value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

static inline float tri_bf16_widen(uint16_t half) {
    return tri_f32_from_bits((uint32_t)half << 16);
}

static inline uint16_t tri_bf16_narrow(float value) {
    const uint32_t bits = tri_f32_bits(value);
    if ((bits & 0x7FFFFFFF) > 0x7F800000) return (uint16_t)(bits >> 16 | 0x40);
    return (uint16_t)((bits + 0x7FFF + (bits >> 16 & 1)) >> 16);
}

static inline float tri_f16_widen(uint16_t half) {
    const uint32_t sign = (uint32_t)(half & 0x8000) << 16;
    const uint32_t magnitude = half & 0x7FFFU;
    if (magnitude >= 0x7C00) return tri_f32_from_bits(sign | 0x7F800000 | magnitude << 13);
    if (magnitude >= 0x0400) return tri_f32_from_bits(sign | ((magnitude << 13) + (112U << 23)));
    return tri_f32_from_bits(sign | tri_f32_bits((float)magnitude * 0x1p-24F));
}

static inline uint16_t tri_f16_narrow(float value) {
    const uint32_t sign = tri_f32_bits(value) >> 16 & 0x8000;
    const uint32_t magnitude = tri_f32_bits(value) & 0x7FFFFFFF;
    if (magnitude > 0x7F800000) return (uint16_t)(sign | 0x7E00);
    if (magnitude >= tri_f32_bits(0x1p16F)) return (uint16_t)(sign | 0x7C00);
    if (magnitude < tri_f32_bits(0x1p-14F)) // adding 1/2 rounds to the subnormals' step, 2^-24
        return (uint16_t)(sign | (tri_f32_bits(tri_f32_from_bits(magnitude) + 0.5F) & 0x7FF));
    return (uint16_t)(sign | (magnitude - (112U << 23) + 0xFFF + (magnitude >> 13 & 1)) >> 13);
}

// Element `index` of an array that need not be aligned.
static inline float tri_float_at(const void *values, tri_float_type type, size_t index) {
    if (type == TRI_F32) {
        float value;
        memcpy(&value, (const char *)values + index * sizeof value, sizeof value);
        return value;
    }
    uint16_t half;
    memcpy(&half, (const char *)values + index * sizeof half, sizeof half);
    return type == TRI_BF16 ? tri_bf16_widen(half) : tri_f16_widen(half);
}

static inline const void *tri_dense_row(const tri_dense *matrix, size_t row) {
    return (const char *)matrix->values + row * matrix->cols * tri_float_size(matrix->type);
}
