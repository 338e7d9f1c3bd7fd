// Integer vectors of 32 bytes. They also take the operators & | ~.
#pragma once

#include <immintrin.h>

#include "kernel/x86/floats256.h"

typedef __m256i bytes;

// An intrinsic that differs between the widths only in its prefix.
#define MM(operation) _mm256_##operation

enum { REGISTERS = 16, PANEL_VECTORS = 2, SCREEN_VECTORS = 8 };

TILE bytes load_bytes(const void *p) {
    return _mm256_loadu_si256(p);
}
TILE void store_bytes(void *p, bytes v) {
    _mm256_storeu_si256(p, v);
}

// a & ~b, for which GCC would spend an instruction on a shared ~b.
TILE bytes and_not(bytes a, bytes b) {
    return _mm256_andnot_si256(b, a);
}

// The first `count` beats at p, and zeros after them.
TILE bytes load_beats(const tri_beat *p, size_t count) {
    if (count >= 2) return load_bytes(p);
    return count ? _mm256_set_m128i(_mm_setzero_si128(), _mm_loadu_si128((const __m128i *)p))
                 : _mm256_setzero_si256();
}

// One beat from each of rows 0 and 4.
TILE bytes gather_beats(const tri_beat *p, size_t row_beats) {
    return _mm256_set_m128i(_mm_loadu_si128((const __m128i *)(p + 4 * row_beats)),
                            _mm_loadu_si128((const __m128i *)p));
}

// 128-bit lane l of in[v] becomes lane v of out[l].
TILE void transpose_lanes(const bytes in[2], bytes out[2]) {
    out[0] = _mm256_permute2x128_si256(in[0], in[1], 0x20);
    out[1] = _mm256_permute2x128_si256(in[0], in[1], 0x31);
}

// Adds the 32-bit lanes that are eight apart.
TILE __m256i fold_to_256(bytes v) {
    return v;
}

TILE int32_t sum_lanes(bytes v) {
    const __m128i four = _mm_add_epi32(_mm256_castsi256_si128(v), _mm256_extracti128_si256(v, 1));
    const __m128i two = _mm_add_epi32(four, _mm_unpackhi_epi64(four, four));
    return _mm_cvtsi128_si32(_mm_add_epi32(two, _mm_srli_epi64(two, 32)));
}
