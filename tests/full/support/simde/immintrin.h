// Stands in for the compiler's header, so that the AVX-512 and AVX-VNNI kernels build for a CPU
// with AVX2 alone. SIMDe supplies the intrinsics; the few that it lacks are here, as two halves.
#pragma once

#include_next <immintrin.h>

#ifndef SIMDE_ENABLE_NATIVE_ALIASES
#define SIMDE_ENABLE_NATIVE_ALIASES
#include <simde/x86/avx512.h>
#include <string.h>

#define LOW(v) ((two_halves){.whole = (simde__m512i)(v)}).half[0]
#define HIGH(v) ((two_halves){.whole = (simde__m512i)(v)}).half[1]
#define JOINED(low, high) ((two_halves){.half = {(__m256i)(low), (__m256i)(high)}}).whole

typedef union two_halves {
    simde__m512i whole;
    __m256i half[2];
} two_halves;

// Applies a 256-bit operation to both halves, or to both quarters that widen into them.
#define ON_HALVES(type, operation, from, v) \
    ((type)JOINED(operation((from)LOW(v)), operation((from)HIGH(v))))
#define WIDENED(type, operation, from, v)                                \
    ((type)JOINED(operation((from)_mm256_castsi256_si128((__m256i)(v))), \
                  operation((from)_mm256_extracti128_si256((__m256i)(v), 1))))

#define _mm512_cvtepi32_ps(v) ON_HALVES(__m512, _mm256_cvtepi32_ps, __m256i, v)
#define _mm512_cvtps_epi32(v) ON_HALVES(__m512i, _mm256_cvtps_epi32, __m256, v)
#define _mm512_cvtepi32_pd(v) WIDENED(__m512d, _mm256_cvtepi32_pd, __m128i, v)
#define _mm512_cvtepu16_epi32(v) WIDENED(__m512i, _mm256_cvtepu16_epi32, __m128i, v)
#undef _mm512_cvtepi8_epi32
#define _mm512_cvtepi8_epi32(v) \
    JOINED(_mm256_cvtepi8_epi32(v), _mm256_cvtepi8_epi32(_mm_srli_si128(v, 8)))
#define _mm512_cvtph_ps(v) WIDENED(__m512, _mm256_cvtph_ps, __m128i, v)
#define _mm512_cvtps_pd(v) WIDENED(__m512d, _mm256_cvtps_pd, __m128, v)
#define _mm512_cvtpd_epi32(v) \
    _mm256_set_m128i(_mm256_cvtpd_epi32((__m256d)HIGH(v)), _mm256_cvtpd_epi32((__m256d)LOW(v)))
#define _mm512_cvtps_ph(v, mode) \
    _mm256_set_m128i(_mm256_cvtps_ph((__m256)HIGH(v), mode), _mm256_cvtps_ph((__m256)LOW(v), mode))
#define _mm512_srai_epi32(v, count) \
    JOINED(_mm256_srai_epi32(LOW(v), count), _mm256_srai_epi32(HIGH(v), count))

// SIMDe 0.7.4 gives the first of these four arguments, and leaves the sign on -0 in the others.
#undef _mm512_madd_epi16
#undef _mm512_abs_ps
#undef _mm512_abs_pd
#define _mm512_madd_epi16 simde_mm512_madd_epi16
#define _mm512_abs_ps(v) ((__m512)((__m512i)(v)&_mm512_set1_epi32(INT32_MAX)))
#define _mm512_abs_pd(v) ((__m512d)((__m512i)(v)&_mm512_set1_epi64(INT64_MAX)))

#define _mm256_dpbusd_avx_epi32 simde_mm256_dpbusd_epi32
#define _mm512_maskz_loadu_epi64 load_chosen_words
#define _mm512_mask_storeu_epi32 store_chosen_lanes
#define _mm512_reduce_add_epi32 sum_of_lanes
#define _mm512_reduce_max_ps highest_of_lanes

// Like the instruction, it touches only the words that the mask names.
static inline __m512i load_chosen_words(unsigned mask, const void *words) {
    __m512i loaded = {0};
    for (size_t i = 0; i < 8; i++)
        if (mask >> i & 1) memcpy((char *)&loaded + 8 * i, (const char *)words + 8 * i, 8);
    return loaded;
}

static inline void store_chosen_lanes(void *lanes, unsigned mask, __m512i v) {
    for (size_t i = 0; i < 16; i++)
        if (mask >> i & 1) memcpy((char *)lanes + 4 * i, (const char *)&v + 4 * i, 4);
}

static inline int32_t sum_of_lanes(__m512i v) {
    uint32_t lanes[16], sum = 0;
    memcpy(lanes, &v, sizeof lanes);
    for (size_t i = 0; i < 16; i++) sum += lanes[i];
    return (int32_t)sum;
}

static inline float highest_of_lanes(__m512 v) {
    float highest = v[0];
    for (size_t i = 1; i < 16; i++) highest = v[i] > highest ? v[i] : highest;
    return highest;
}
#endif
