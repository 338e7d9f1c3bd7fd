// The operations of kernel/vector, on AVX2 with FMA and F16C.
#pragma once

#include <immintrin.h>

#include "kernel/vector/common.h"

typedef __m256 floats;
typedef __m256d doubles;

enum { LANES = 8, DENSE_ROWS = 2, DENSE_VECTORS = 3, DELTA_VECTORS = 4 };
enum { ATTENTION_VECTORS = 2, ATTENTION_ROWS = 4 };

TILE floats splat(float x) {
    return _mm256_set1_ps(x);
}
TILE floats load(const float *p) {
    return _mm256_loadu_ps(p);
}
TILE floats load_bf16(const uint16_t *p) {
    const __m256i halves = _mm256_cvtepu16_epi32(_mm_loadu_si128((const __m128i *)p));
    return _mm256_castsi256_ps(_mm256_slli_epi32(halves, 16));
}
TILE floats load_f16(const uint16_t *p) {
    return _mm256_cvtph_ps(_mm_loadu_si128((const __m128i *)p));
}
TILE floats load_i8(const int8_t *p) {
    return _mm256_cvtepi32_ps(_mm256_cvtepi8_epi32(_mm_loadl_epi64((const __m128i *)p)));
}
TILE floats load_i32(const int32_t *p) {
    return _mm256_cvtepi32_ps(_mm256_loadu_si256((const __m256i *)p));
}
TILE void store(float *p, floats v) {
    _mm256_storeu_ps(p, v);
}
TILE void store_f16(uint16_t *p, floats v) {
    _mm_storeu_si128((__m128i *)p, _mm256_cvtps_ph(v, _MM_FROUND_TO_NEAREST_INT));
}
TILE void store_codes(int8_t *p, floats v) {
    const __m256i whole = _mm256_cvtps_epi32(v);
    const __m128i halves =
        _mm_packs_epi32(_mm256_castsi256_si128(whole), _mm256_extracti128_si256(whole, 1));
    _mm_storel_epi64((__m128i *)p, _mm_packs_epi16(halves, halves));
}
TILE floats fused(floats a, floats b, floats c) {
    return _mm256_fmadd_ps(a, b, c);
}
TILE floats larger(floats a, floats b) {
    return _mm256_max_ps(a, b);
}
TILE floats smaller(floats a, floats b) {
    return _mm256_min_ps(a, b);
}
TILE floats magnitude(floats v) {
    return _mm256_andnot_ps(splat(-0.0F), v);
}
TILE floats nearest(floats v) {
    return _mm256_round_ps(v, _MM_FROUND_TO_NEAREST_INT | _MM_FROUND_NO_EXC);
}
TILE float largest_lane(floats v) {
    const __m128 four = _mm_max_ps(_mm256_castps256_ps128(v), _mm256_extractf128_ps(v, 1));
    const __m128 two = _mm_max_ps(four, _mm_movehl_ps(four, four));
    return _mm_cvtss_f32(_mm_max_ss(two, _mm_movehdup_ps(two)));
}
TILE floats swap_lanes(floats v, int distance) {
    if (distance == 1) return _mm256_permute_ps(v, _MM_SHUFFLE(2, 3, 0, 1));
    if (distance == 2) return _mm256_permute_ps(v, _MM_SHUFFLE(1, 0, 3, 2));
    return _mm256_permute2f128_ps(v, v, 1);
}
TILE floats power_of_two(floats n) {
    return _mm256_castsi256_ps(_mm256_slli_epi32(_mm256_cvtps_epi32(n + splat(127)), 23));
}
TILE floats zero_below(floats x, floats limit, floats v) {
    return _mm256_andnot_ps(_mm256_cmp_ps(x, limit, _CMP_LT_OQ), v);
}
TILE floats where_below(floats x, floats limit, floats a, floats b) {
    return _mm256_blendv_ps(b, a, _mm256_cmp_ps(x, limit, _CMP_LT_OQ));
}
TILE doubles splat_wide(double x) {
    return _mm256_set1_pd(x);
}
TILE doubles load_wide_f32(const float *p) {
    return _mm256_cvtps_pd(_mm_loadu_ps(p));
}
TILE doubles load_wide_i32(const int32_t *p) {
    return _mm256_cvtepi32_pd(_mm_loadu_si128((const __m128i *)p));
}
TILE void store_wide(double *p, doubles v) {
    _mm256_storeu_pd(p, v);
}
TILE void store_wide_codes(int8_t *p, doubles v) {
    const __m128i whole = _mm256_cvtpd_epi32(v);
    const __m128i halves = _mm_packs_epi32(whole, whole);
    const int32_t codes = _mm_cvtsi128_si32(_mm_packs_epi16(halves, halves));
    memcpy(p, &codes, sizeof codes);
}
TILE doubles fused_wide(doubles a, doubles b, doubles c) {
    return _mm256_fmadd_pd(a, b, c);
}
TILE doubles larger_wide(doubles a, doubles b) {
    return _mm256_max_pd(a, b);
}
TILE doubles magnitude_wide(doubles v) {
    return _mm256_andnot_pd(splat_wide(-0.0), v);
}
