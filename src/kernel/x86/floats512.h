// The operations of kernel/vector, on AVX-512.
#pragma once

#include <immintrin.h>

#include "kernel/vector/common.h"

typedef __m512 floats;
typedef __m512d doubles;

enum { LANES = 16, DENSE_ROWS = 4, DENSE_VECTORS = 4, DELTA_VECTORS = 4 };
enum { ATTENTION_VECTORS = 4, ATTENTION_ROWS = 8 };

TILE floats splat(float x) {
    return _mm512_set1_ps(x);
}
TILE floats load(const float *p) {
    return _mm512_loadu_ps(p);
}
TILE floats load_bf16(const uint16_t *p) {
    const __m512i halves = _mm512_cvtepu16_epi32(_mm256_loadu_si256((const __m256i *)p));
    return _mm512_castsi512_ps(_mm512_slli_epi32(halves, 16));
}
TILE floats load_f16(const uint16_t *p) {
    return _mm512_cvtph_ps(_mm256_loadu_si256((const __m256i *)p));
}
TILE floats load_i8(const int8_t *p) {
    return _mm512_cvtepi32_ps(_mm512_cvtepi8_epi32(_mm_loadu_si128((const __m128i *)p)));
}
TILE floats load_i32(const int32_t *p) {
    return _mm512_cvtepi32_ps(_mm512_loadu_si512(p));
}
TILE void store(float *p, floats v) {
    _mm512_storeu_ps(p, v);
}
TILE void store_f16(uint16_t *p, floats v) {
    _mm256_storeu_si256((__m256i *)p, _mm512_cvtps_ph(v, _MM_FROUND_TO_NEAREST_INT));
}
TILE void store_codes(int8_t *p, floats v) {
    _mm_storeu_si128((__m128i *)p, _mm512_cvtsepi32_epi8(_mm512_cvtps_epi32(v)));
}
TILE floats fused(floats a, floats b, floats c) {
    return _mm512_fmadd_ps(a, b, c);
}
TILE floats larger(floats a, floats b) {
    return _mm512_max_ps(a, b);
}
TILE floats smaller(floats a, floats b) {
    return _mm512_min_ps(a, b);
}
TILE floats magnitude(floats v) {
    return _mm512_abs_ps(v);
}
TILE floats nearest(floats v) {
    return _mm512_roundscale_ps(v, _MM_FROUND_TO_NEAREST_INT | _MM_FROUND_NO_EXC);
}
TILE float largest_lane(floats v) {
    return _mm512_reduce_max_ps(v);
}
TILE floats swap_lanes(floats v, int distance) {
    const __m512i lanes = _mm512_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15);
    return _mm512_permutexvar_ps(_mm512_xor_si512(lanes, _mm512_set1_epi32(distance)), v);
}
TILE floats power_of_two(floats n) {
    return _mm512_castsi512_ps(_mm512_slli_epi32(_mm512_cvtps_epi32(n + splat(127)), 23));
}
TILE floats zero_below(floats x, floats limit, floats v) {
    return _mm512_maskz_mov_ps(_mm512_cmp_ps_mask(x, limit, _CMP_NLT_UQ), v);
}
TILE floats where_below(floats x, floats limit, floats a, floats b) {
    return _mm512_mask_mov_ps(b, _mm512_cmp_ps_mask(x, limit, _CMP_LT_OQ), a);
}
TILE doubles splat_wide(double x) {
    return _mm512_set1_pd(x);
}
TILE doubles load_wide_f32(const float *p) {
    return _mm512_cvtps_pd(_mm256_loadu_ps(p));
}
TILE doubles load_wide_i32(const int32_t *p) {
    return _mm512_cvtepi32_pd(_mm256_loadu_si256((const __m256i *)p));
}
TILE void store_wide(double *p, doubles v) {
    _mm512_storeu_pd(p, v);
}
TILE void store_wide_codes(int8_t *p, doubles v) {
    _mm_storel_epi64((__m128i *)p, _mm256_cvtsepi32_epi8(_mm512_cvtpd_epi32(v)));
}
TILE doubles fused_wide(doubles a, doubles b, doubles c) {
    return _mm512_fmadd_pd(a, b, c);
}
TILE doubles larger_wide(doubles a, doubles b) {
    return _mm512_max_pd(a, b);
}
TILE doubles magnitude_wide(doubles v) {
    return _mm512_abs_pd(v);
}
