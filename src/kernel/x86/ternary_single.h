// The ternary product for one token or a few, bound by memory: beats go from the file to the dot
// product through registers alone.
#pragma once

#include "kernel/x86/fields.h"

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

// Each token's sums, in the form that add_step keeps them.
typedef bytes step_sums[SINGLE_TOKENS][HAS_VNNI ? 4 : 1];

#if HAS_VNNI

// A field is masked where it lies, so sums[f] is 4^f times too large until the row ends. Its lanes
// reach 2^17 a step, and the widest row has 2^8 steps.
TILE void add_step(step_sums sums, fields w, const int8_t *x, size_t stride, size_t tokens) {
    UNROLLED (size_t bit = 0; bit < 8; bit++) {
        const bytes weights = (bit % 2 ? w.odd : w.even) & splat_byte(3 << bit / 2 * 2);
        UNROLLED (size_t t = 0; t < tokens; t++)
            sums[t][bit / 2] =
                dot(sums[t][bit / 2], weights, load_bytes(x + t * stride + bit * WIDTH));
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
TILE void add_step(step_sums sums, fields w, const int8_t *x, size_t stride, size_t tokens) {
    const bytes halves[4] = {w.even, w.odd, MM(srli_epi16)(w.even, 4), MM(srli_epi16)(w.odd, 4)};
    bytes tallies[SINGLE_TOKENS][2];
    UNROLLED (size_t i = 0; i < 8; i++) {
        const size_t field = i % 2;
        const size_t bit = i / 4 * 4 + field * 2 + i / 2 % 2;
        const bytes weights = halves[i / 2] & splat_byte(3 << 2 * field);
        UNROLLED (size_t t = 0; t < tokens; t++) {
            const bytes codes = load_bytes(x + t * stride + bit * WIDTH);
            tallies[t][field] =
                i < 2 ? MM(maddubs_epi16)(weights, codes) : dot(tallies[t][field], weights, codes);
        }
    }
    UNROLLED (size_t t = 0; t < tokens; t++)
        sums[t][0] =
            close_tally(sums[t][0], MM(add_epi16)(tallies[t][0], MM(srai_epi16)(tallies[t][1], 2)));
}

TILE int32_t row_total(const bytes sums[1]) {
    return sum_lanes(sums[0]);
}

#endif

TILE fields step_fields(bytes first, bytes second) {
    return fields_of(MM(unpacklo_epi64)(first, second), MM(unpackhi_epi64)(first, second));
}

TILE void prefetch_step(uintptr_t address) {
    UNROLLED (size_t b = 0; b < 2 * WIDTH; b += TRI_CACHE_LINE) prefetch(address + b);
}

TILE void multiply_row(const tri_ternary_task *task, band_walk walk, size_t first, size_t tokens) {
    const size_t beats = tri_row_beats(task->cols);
    const size_t stride = tri_arranged_bytes(task->cols);
    const tri_beat *row = task->beats + walk.row * beats;
    const uintptr_t upcoming = (uintptr_t)task->beats + walk.upcoming * beats * TRI_BEAT_BYTES;
    const int8_t *x = task->arranged + first * stride;

    step_sums sums = {0};
    size_t b = 0;
    for (; b + STEP_BEATS <= beats; b += STEP_BEATS) {
        prefetch_step(upcoming + b * TRI_BEAT_BYTES);
        const fields w = step_fields(load_bytes(row + b), load_bytes(row + b + VECTOR_BEATS));
        add_step(sums, w, x + b * TRI_BEAT_COLS, stride, tokens);
    }
    if (b < beats) {
        prefetch_step(upcoming + b * TRI_BEAT_BYTES);
        const size_t half = tri_min(beats - b, VECTOR_BEATS);
        const fields w =
            step_fields(load_beats(row + b, half), load_beats(row + b + half, beats - b - half));
        add_step(sums, w, x + b * TRI_BEAT_COLS, stride, tokens);
    }
    UNROLLED (size_t t = 0; t < tokens; t++)
        task->sums[(first + t) * task->sums_stride + walk.row] =
            row_total(sums[t]) - code_sum(x + t * stride, task->cols);
}

TILE void multiply_tokens(const tri_ternary_task *task, size_t first, size_t tokens) {
    for (band_walk walk = first_row(task->rows); walk.row < task->rows; next_row(&walk))
        multiply_row(task, walk, first, tri_min(tokens, SINGLE_TOKENS));
}

static void multiply_single(const tri_ternary_task *given) {
    const tri_ternary_task task = *given;
    for (size_t first = 0; first < task.tokens; first += SINGLE_TOKENS) {
        switch (tri_min(task.tokens - first, SINGLE_TOKENS)) {
        case 1: multiply_tokens(&task, first, 1); break;
        case 2: multiply_tokens(&task, first, 2); break;
        case 3: multiply_tokens(&task, first, 3); break;
        default: multiply_tokens(&task, first, 4); break;
        }
    }
}

static const tri_ternary_kernel SINGLE = {arrange_single, multiply_single, .row_tile = BANDS};
