// Integer vectors of 64 bytes. They also take the operators & | ~.
#pragma once

#include <immintrin.h>

#include "kernel/x86/floats512.h"

typedef __m512i bytes;

// An intrinsic that differs between the widths only in its prefix.
#define MM(operation) _mm512_##operation

enum { REGISTERS = 32, PANEL_VECTORS = 4, SCREEN_VECTORS = 8 };

TILE bytes load_bytes(const void *p) {
    return _mm512_loadu_si512(p);
}
TILE void store_bytes(void *p, bytes v) {
    _mm512_storeu_si512(p, v);
}

// a & ~b, for which GCC would spend an instruction on a shared ~b.
TILE bytes and_not(bytes a, bytes b) {
    return _mm512_andnot_si512(b, a);
}

// The first `count` beats at p, and zeros after them.
TILE bytes load_beats(const tri_beat *p, size_t count) {
    return _mm512_maskz_loadu_epi64((__mmask8)((1U << 2 * tri_min(count, 4)) - 1), p);
}

// One beat from each of rows 0, 4, 8 and 12.
TILE bytes gather_beats(const tri_beat *p, size_t row_beats) {
    bytes v = _mm512_castsi128_si512(_mm_loadu_si128((const __m128i *)p));
    v = _mm512_inserti32x4(v, _mm_loadu_si128((const __m128i *)(p + 4 * row_beats)), 1);
    v = _mm512_inserti32x4(v, _mm_loadu_si128((const __m128i *)(p + 8 * row_beats)), 2);
    return _mm512_inserti32x4(v, _mm_loadu_si128((const __m128i *)(p + 12 * row_beats)), 3);
}

// 128-bit lane l of in[v] becomes lane v of out[l].
TILE void transpose_lanes(const bytes in[4], bytes out[4]) {
    const bytes even[2] = {_mm512_shuffle_i32x4(in[0], in[1], 0x88),
                           _mm512_shuffle_i32x4(in[2], in[3], 0x88)};
    const bytes odd[2] = {_mm512_shuffle_i32x4(in[0], in[1], 0xDD),
                          _mm512_shuffle_i32x4(in[2], in[3], 0xDD)};
    out[0] = _mm512_shuffle_i32x4(even[0], even[1], 0x88);
    out[1] = _mm512_shuffle_i32x4(odd[0], odd[1], 0x88);
    out[2] = _mm512_shuffle_i32x4(even[0], even[1], 0xDD);
    out[3] = _mm512_shuffle_i32x4(odd[0], odd[1], 0xDD);
}

// Adds the 32-bit lanes that are eight apart.
TILE __m256i fold_to_256(bytes v) {
    return _mm256_add_epi32(_mm512_castsi512_si256(v), _mm512_extracti64x4_epi64(v, 1));
}

TILE int32_t sum_lanes(bytes v) {
    return _mm512_reduce_add_epi32(v);
}
