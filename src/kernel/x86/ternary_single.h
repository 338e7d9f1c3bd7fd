// The ternary product for up to four tokens at a time, which must keep up with memory: beats go
// from the file to the dot product through registers alone.
#pragma once

#include "kernel/x86/fields.h"

// A step takes two vectors of beats.
enum {
    VECTOR_BEATS = WIDTH / TRI_BEAT_BYTES,
    STEP_BEATS = 2 * VECTOR_BEATS,
    STEP_BYTES = 2 * WIDTH,
    SINGLE_TOKENS = 4
};

// For each step, a vector of codes for each bit of the plane bytes, in the order that unpacking the
// step's two vectors leaves those bytes in. This is where a beat's eight codes for bit 0 lie.
TILE size_t arranged_place(size_t beat) {
    return beat / STEP_BEATS * 8 * WIDTH + beat % VECTOR_BEATS * 16 +
           beat % STEP_BEATS / VECTOR_BEATS * 8;
}

static void arrange_steps(const tri_arrange_task *task) {
    const int8_t *codes = task->codes;
    int8_t *arranged = task->arranged;
    const size_t beats = tri_row_beats(task->cols);
    const size_t whole = beats / STEP_BEATS * STEP_BEATS;
    if (whole < beats) memset(arranged + whole * TRI_BEAT_COLS, 0, 8 * WIDTH);
    for (size_t beat = 0; beat < beats; beat++) {
        int8_t *out = arranged + arranged_place(beat);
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
}

static void arrange_single(const tri_arrange_task *task) {
    arrange_steps(task);
    append_code_sum(task);
}

// How many of a byte's four fields are masked where they lie, which saves shifting them. Field p
// then counts 4^p times too much, so each place has an accumulator of its own.
TILE size_t places_for(size_t tokens) {
    if (HAS_VNNI) return 4 * tokens <= REGISTERS / 2 ? 4 : 2;
    return tokens == 1 ? 2 : 1;
}

// Without VNNI the accumulators are closed after two steps, which give each 16 dots of at most 2,
// or 8 of at most 8. With it they last the row: 32-bit lanes grow by 2^17 a step, for at most 2^8
// steps.
_Static_assert(8 * 8 <= ACCUMULATOR_LIMIT, "an accumulator holds two steps");

typedef struct row_sums {
    bytes accumulators[4];
    bytes closed;
} row_sums;

// `opens` says that the accumulators may just have been closed.
TILE void add_step(row_sums *sums, fields w, const int8_t *x, size_t stride, size_t tokens,
                   bool opens) {
    const size_t places = places_for(tokens);
    UNROLLED (size_t bit = 0; bit < 8; bit++) {
        const size_t place = bit / 2 % places;
        const uint8_t shift = (uint8_t)(2 * (bit / 2 - place));
        const bytes all = bit % 2 ? w.odd : w.even;
        const bytes weights = shift_right(all, shift) & splat_byte(3 << 2 * place);
        UNROLLED (size_t t = 0; t < tokens; t++) {
            const bytes codes = load_bytes(x + t * stride + bit * WIDTH);
            bytes *accumulator = &sums[t].accumulators[place];
            *accumulator = opens && bit == 2 * place ? first_dot(*accumulator, weights, codes)
                                                     : dot(*accumulator, weights, codes);
        }
    }
}

TILE void close_accumulators(row_sums *sums, size_t tokens) {
    UNROLLED (size_t t = 0; t < tokens; t++) {
        bytes total = sums[t].accumulators[0];
        UNROLLED (size_t place = 1; place < places_for(tokens); place++)
            total =
                add_shifted_accumulator(total, sums[t].accumulators[place], (uint8_t)(2 * place));
        sums[t].closed = close_accumulator(sums[t].closed, total);
    }
}

// The step that starts at `beats`, of which `count` belong to the row.
TILE fields load_step(const tri_beat *beats, size_t count) {
    const size_t half = tri_min(count, VECTOR_BEATS);
    const bool whole = count >= STEP_BEATS;
    const bytes first = whole ? load_bytes(beats) : load_beats(beats, half);
    const bytes second = whole ? load_bytes(beats + half) : load_beats(beats + half, count - half);
    return fields_of(MM(unpacklo_epi64)(first, second), MM(unpackhi_epi64)(first, second));
}

TILE void multiply_row(const tri_ternary_task *task, band_walk walk, size_t first, size_t tokens) {
    const size_t beats = tri_row_beats(task->cols);
    const size_t stride = tri_arranged_bytes(task->cols);
    const tri_beat *row = task->beats + walk.row * beats;
    const uintptr_t upcoming = (uintptr_t)task->beats + walk.upcoming * beats * TRI_BEAT_BYTES;
    const int8_t *x = task->arranged + first * stride;

    // Fields are made a step ahead, so that the CPU has work while the dots wait for each other.
    row_sums sums[SINGLE_TOKENS] = {0};
    fields w = load_step(row, beats);
    size_t b = 0;
    for (; b + 2 * STEP_BEATS <= beats; b += 2 * STEP_BEATS) {
        prefetch_bytes(upcoming + b * TRI_BEAT_BYTES, 2 * STEP_BYTES);
        const fields second = load_step(row + b + STEP_BEATS, STEP_BEATS);
        add_step(sums, w, x + b * TRI_BEAT_COLS, stride, tokens, true);
        if (b + 3 * STEP_BEATS <= beats) w = load_step(row + b + 2 * STEP_BEATS, STEP_BEATS);
        add_step(sums, second, x + (b + STEP_BEATS) * TRI_BEAT_COLS, stride, tokens, false);
        if (!HAS_VNNI) close_accumulators(sums, tokens);
    }
    for (; b < beats; b += STEP_BEATS) {
        prefetch_bytes(upcoming + b * TRI_BEAT_BYTES, STEP_BYTES);
        add_step(sums, load_step(row + b, beats - b), x + b * TRI_BEAT_COLS, stride, tokens, true);
        if (!HAS_VNNI) close_accumulators(sums, tokens);
    }
    if (HAS_VNNI) close_accumulators(sums, tokens);

    UNROLLED (size_t t = 0; t < tokens; t++)
        task->sums[(first + t) * task->out_stride + walk.row] =
            sum_lanes(sums[t].closed) - code_sum(x + t * stride, task->cols);
}

TILE void multiply_tokens(const tri_ternary_task *task, size_t first, size_t tokens) {
    const size_t row_bytes = tri_row_beats(task->cols) * TRI_BEAT_BYTES;
    for (band_walk walk = first_row(task->rows, row_bytes); walk.row < task->rows; next_row(&walk))
        multiply_row(task, walk, first, tokens);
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

static const tri_ternary_kernel SINGLE = {arrange_single, multiply_single, .row_tile = BANDS,
                                          .token_tile = 1};
