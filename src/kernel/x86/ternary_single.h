// The ternary product for one token, bound by memory: beats go from the file to the dot product
// through registers alone.
#pragma once

#include "kernel/x86/fields.h"
#ifndef PF
#define PF prefetch
#endif

// A step takes two vectors of beats.
enum { VECTOR_BEATS = WIDTH / TRI_BEAT_BYTES, STEP_BEATS = 2 * VECTOR_BEATS };

// For each step, a vector of codes for each bit of the plane bytes, in the order that unpacking the
// step's two vectors leaves those bytes in.
static void arrange_single(const int8_t *codes, size_t cols, int8_t *arranged) {
    const size_t beats = tri_row_beats(cols);
    const size_t whole = beats / STEP_BEATS * STEP_BEATS;
    if (whole < beats) memset(arranged + whole * TRI_BEAT_COLS, 0, 8 * WIDTH);
    for (size_t beat = 0; beat < beats; beat++) {
        int8_t *out = arranged + beat / STEP_BEATS * 8 * WIDTH + beat % VECTOR_BEATS * 16 +
                      beat % STEP_BEATS / VECTOR_BEATS * 8;
        __m128i low[2];
        __m128i high[2];
        group_by_bit(codes + beat * TRI_BEAT_COLS, low);
        group_by_bit(codes + beat * TRI_BEAT_COLS + 32, high);
        UNROLLED (size_t bit = 0; bit < 8; bit += 2) {
            const __m128i two = bit % 4 == 0 ? _mm_unpacklo_epi32(low[bit / 4], high[bit / 4])
                                             : _mm_unpackhi_epi32(low[bit / 4], high[bit / 4]);
            _mm_storel_epi64((__m128i *)(out + bit * WIDTH), two);
            _mm_storel_epi64((__m128i *)(out + (bit + 1) * WIDTH), _mm_unpackhi_epi64(two, two));
        }
    }
    append_code_sum(codes, cols, arranged);
}

#if HAS_VNNI

// A field is masked where it lies, so sums[f] is 4^f times too large until the row ends. Its lanes
// reach 2^17 a step, and the widest row has 2^8 steps.
TILE void add_step(bytes sums[4], fields w, const int8_t *x) {
    UNROLLED (size_t f = 0; f < 4; f++) {
        const bytes mask = splat_byte(3 << 2 * f);
        sums[f] = dot(sums[f], w.even & mask, load_bytes(x + 2 * f * WIDTH));
        sums[f] = dot(sums[f], w.odd & mask, load_bytes(x + (2 * f + 1) * WIDTH));
    }
}

TILE int32_t row_total(const bytes sums[4]) {
    const bytes low = MM(add_epi32)(sums[0], MM(srai_epi32)(sums[1], 2));
    const bytes high = MM(add_epi32)(sums[2], MM(srai_epi32)(sums[3], 2));
    return sum_lanes(MM(add_epi32)(low, MM(srai_epi32)(high, 4)));
}

#else

// Only the two low fields fit 16 bits where they lie: four dots of at most 8 are well inside
// TALLY_LIMIT. The high ones are shifted down to them.
TILE void add_step(bytes sums[4], fields w, const int8_t *x) {
    const bytes halves[4] = {w.even, w.odd, MM(srli_epi16)(w.even, 4), MM(srli_epi16)(w.odd, 4)};
    bytes once = splat_byte(0);
    bytes fourfold = splat_byte(0);
    UNROLLED (size_t i = 0; i < 4; i++) {
        const size_t bit = i / 2 * 4 + i % 2;
        once = dot(once, halves[i] & splat_byte(3), load_bytes(x + bit * WIDTH));
        fourfold = dot(fourfold, halves[i] & splat_byte(12), load_bytes(x + (bit + 2) * WIDTH));
    }
    sums[0] = close_tally(sums[0], MM(add_epi16)(once, MM(srai_epi16)(fourfold, 2)));
}

TILE int32_t row_total(const bytes sums[4]) {
    return sum_lanes(sums[0]);
}

#endif

TILE fields step_fields(bytes first, bytes second) {
    return fields_of(MM(unpacklo_epi64)(first, second), MM(unpackhi_epi64)(first, second));
}

TILE void prefetch_step(uintptr_t address) {
    UNROLLED (size_t b = 0; b < 2 * WIDTH; b += TRI_CACHE_LINE) PF(address + b);
}

TILE int32_t row_product(const tri_beat *row, size_t beats, const int8_t *x, uintptr_t upcoming) {
    bytes sums[4] = {0};
    size_t b = 0;
    for (; b + STEP_BEATS <= beats; b += STEP_BEATS) {
        prefetch_step(upcoming + b * TRI_BEAT_BYTES);
        add_step(sums, step_fields(load_bytes(row + b), load_bytes(row + b + VECTOR_BEATS)),
                 x + b * TRI_BEAT_COLS);
    }
    if (b < beats) {
        prefetch_step(upcoming + b * TRI_BEAT_BYTES);
        const size_t first = tri_min(beats - b, VECTOR_BEATS);
        add_step(
            sums,
            step_fields(load_beats(row + b, first), load_beats(row + b + first, beats - b - first)),
            x + b * TRI_BEAT_COLS);
    }
    return row_total(sums);
}

static void multiply_single(const tri_ternary_task *given) {
    const tri_ternary_task task = *given;
    const size_t beats = tri_row_beats(task.cols);
    for (band_walk walk = first_row(task.rows); walk.row < task.rows; next_row(&walk)) {
        const uintptr_t upcoming = (uintptr_t)task.beats + walk.upcoming * beats * TRI_BEAT_BYTES;
        for (size_t token = 0; token < task.tokens; token++) {
            const int8_t *x = task.arranged + token * tri_arranged_bytes(task.cols);
            task.sums[token * task.sums_stride + walk.row] =
                row_product(task.beats + walk.row * beats, beats, x, upcoming) -
                code_sum(x, task.cols);
        }
    }
}

static const tri_ternary_kernel SINGLE = {arrange_single, multiply_single, .row_tile = BANDS};
