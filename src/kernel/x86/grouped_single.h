// Group scales for up to four tokens at a time, which must keep up with memory. It takes the steps
// of the kernel for one scale, but a step of each of a vector of rows in turn. Their sums are
// packed into 16 bits and transposed, which leaves a beat's sums with the rows in the lanes.
#pragma once

#include "kernel/x86/groups.h"
#include "kernel/x86/ternary_single.h"

enum {
    MOST_TOGETHER = 4,
    SHARED_ROWS = 64,      // that stay in cache for the next tile of tokens
    BEATS_AHEAD = 8 << 10, // in bytes, past the vector of rows that is being read
    SCALES_AHEAD = 2 << 10
};

// One token's sums for a step, a vector for each two rows. In its 128-bit lane l, each row has the
// sums of the step's beats l and VECTOR_BEATS + l.
typedef struct step_sums {
    bytes pairs[LANES / 2];
} step_sums;

typedef struct step_scratch {
    step_sums sums[SINGLE_TOKENS];
    tri_beat padded[LANES][STEP_BEATS];
} step_scratch;

_Static_assert(TRI_MAX_GROUP * 2 * 127 <= INT16_MAX, "16 bits hold a group");

static void arrange_grouped_single(const tri_arrange_task *task) {
    arrange_steps(task);
    append_group_terms(task);
}

// The rows whose dot products are interleaved, to hide their latency.
TILE size_t rows_together(size_t tokens) {
    return REGISTERS > 16 || tokens == 1 ? MOST_TOGETHER : 2;
}

// One step of these rows. For one token, every other field is masked where it lies, which saves
// shifting it. Those count 4 times too much, so they go first and the accumulator is then shifted
// down.
TILE void sum_step(const tri_beat *beats, size_t row_beats, const int8_t *x, size_t stride,
                   size_t tokens, step_sums *out, size_t first_pair) {
    const size_t rows = rows_together(tokens);
    const bool two_places = tokens == 1;
    const bytes zero = splat_byte(0);
    bytes sums[MOST_TOGETHER][SINGLE_TOKENS];
    fields w[MOST_TOGETHER];
    UNROLLED (size_t r = 0; r < rows; r++) w[r] = load_step(beats + r * row_beats, STEP_BEATS);
    UNROLLED (size_t i = 0; i < 8; i++) {
        const size_t place = two_places && i < 4;
        const size_t shift = two_places ? i % 4 / 2 * 4 : i / 2 * 2;
        const size_t bit = shift + 2 * place + i % 2;
        bytes weights[MOST_TOGETHER];
        UNROLLED (size_t r = 0; r < rows; r++)
            weights[r] = shift_right(i % 2 ? w[r].odd : w[r].even, (uint8_t)shift) &
                         splat_byte(3 << 2 * place);
        UNROLLED (size_t t = 0; t < tokens; t++) {
            const bytes codes = load_operand(x + t * stride + bit * WIDTH, rows);
            UNROLLED (size_t r = 0; r < rows; r++) {
                if (two_places && i == 4) sums[r][t] = shift_accumulator(sums[r][t], 2);
                sums[r][t] = i == 0 ? first_dot(zero, weights[r], codes)
                                    : dot(sums[r][t], weights[r], codes);
            }
        }
    }
    UNROLLED (size_t r = 0; r < rows; r += 2)
        UNROLLED (size_t t = 0; t < tokens; t++)
            out[t].pairs[first_pair + r / 2] = add_word_pairs(
                MM(packs_epi32)(widen_accumulator(sums[r][t]), widen_accumulator(sums[r + 1][t])));
}

// Joins the first `groups` groups of a step, each of `group_beats` beats, to a token's values.
TILE floats join_step(floats y, const step_sums *step, size_t group_beats, size_t groups,
                      const group_term *terms, const uint16_t *scales) {
    bytes quads[VECTOR_BEATS];
    bytes beats[VECTOR_BEATS];
    UNROLLED (size_t q = 0; q < VECTOR_BEATS; q++)
        quads[q] = MM(packs_epi32)(step->pairs[2 * q], step->pairs[2 * q + 1]);
    transpose_lanes(quads, beats);
    UNROLLED (size_t g = 0; g < STEP_BEATS / group_beats; g++) {
        if (g == groups) break;
        const size_t lane = g * group_beats % VECTOR_BEATS;
        const bytes words =
            group_beats == 1 ? beats[lane] : MM(add_epi16)(beats[lane], beats[lane + 1]);
        const bytes sums = g * group_beats < VECTOR_BEATS ? low_words(words) : high_words(words);
        y = join_group(y, MM(add_epi32)(sums, MM(set1_epi32)(terms[g].opening)),
                       splat(terms[g].scale), load_f16(scales + g * TRI_SCALE_ROWS));
    }
    return y;
}

// A step that passes the last row or column is read from a copy, which zeros fill up.
static const tri_beat *padded_step(const tri_ternary_task *task, size_t row, size_t beat) {
    const size_t row_beats = tri_row_beats(task->cols);
    step_scratch *scratch = task->scratch;
    memset(scratch->padded, 0, sizeof scratch->padded);
    for (size_t r = 0; r < tri_min(task->rows - row, LANES); r++)
        for (size_t b = 0; b < tri_min(row_beats - beat, STEP_BEATS); b++)
            scratch->padded[r][b] = task->beats[(row + r) * row_beats + beat + b];
    return (const tri_beat *)scratch->padded;
}

TILE void multiply_row_vector(const tri_ternary_task *task, size_t row, size_t tokens) {
    const size_t row_beats = tri_row_beats(task->cols);
    const size_t stride = tri_arranged_bytes(task->cols);
    step_scratch *scratch = task->scratch;
    const size_t whole_beats = task->rows - row < LANES ? 0 : row_beats / STEP_BEATS * STEP_BEATS;
    const bool wide = task->group == TRI_MAX_GROUP;
    const tri_beat *first = task->beats + row * row_beats;
    const uint16_t *scales = row_scales(task, row);
    uintptr_t upcoming = (uintptr_t)first + LANES * row_beats * TRI_BEAT_BYTES + BEATS_AHEAD;

    floats y[SINGLE_TOKENS] = {0};
    for (size_t b = 0; b < row_beats; b += STEP_BEATS) {
        const tri_beat *beats = b < whole_beats ? first + b : padded_step(task, row, b);
        const size_t pitch = b < whole_beats ? row_beats : STEP_BEATS;
        for (size_t r = 0; r < LANES; r += rows_together(tokens)) {
            prefetch_bytes(upcoming, rows_together(tokens) * STEP_BYTES);
            upcoming += rows_together(tokens) * STEP_BYTES;
            sum_step(beats + r * pitch, pitch, task->arranged + b * TRI_BEAT_COLS, stride, tokens,
                     scratch->sums, r / 2);
        }
        const size_t g = wide ? b / 2 : b;
        const uint16_t *step_scales = scales + g * TRI_SCALE_ROWS;
        prefetch_bytes((uintptr_t)step_scales + SCALES_AHEAD,
                       STEP_BEATS * TRI_SCALE_ROWS * sizeof *scales);
        UNROLLED (size_t t = 0; t < tokens; t++) {
            const group_term *terms = terms_of(task->arranged + t * stride, task->cols) + g;
            y[t] = wide ? join_step(y[t], &scratch->sums[t], 2, (row_beats - b) / 2, terms,
                                    step_scales)
                        : join_step(y[t], &scratch->sums[t], 1, row_beats - b, terms, step_scales);
        }
    }
    UNROLLED (size_t t = 0; t < tokens; t++)
        deliver_values(task->values + t * task->out_stride + row, y[t], task->rows - row,
                       task->add);
}

TILE void multiply_grouped_tokens(const tri_ternary_task task, size_t tokens) {
    for (size_t row = 0; row < task.rows; row += LANES) multiply_row_vector(&task, row, tokens);
}

// Cuts the tokens into equal tiles, which are multiplied by the rows one after the other.
static void multiply_grouped_tiles(const tri_ternary_task *task) {
    for (size_t first = 0; first < task->tokens;) {
        const size_t left = task->tokens - first;
        const size_t tokens = tri_ceil_div(left, tri_ceil_div(left, SINGLE_TOKENS));
        const tri_ternary_task part = tri_ternary_part(task, 0, task->rows, first, tokens);
        switch (tokens) {
        case 1: multiply_grouped_tokens(part, 1); break;
        case 2: multiply_grouped_tokens(part, 2); break;
        case 3: multiply_grouped_tokens(part, 3); break;
        default: multiply_grouped_tokens(part, 4); break;
        }
        first += tokens;
    }
}

static void multiply_grouped_single(const tri_ternary_task *task) {
    const size_t block = task->tokens > SINGLE_TOKENS ? SHARED_ROWS : task->rows;
    for (size_t row = 0; row < task->rows; row += block) {
        const tri_ternary_task part =
            tri_ternary_part(task, row, tri_min(task->rows - row, block), 0, task->tokens);
        multiply_grouped_tiles(&part);
    }
}

static const tri_ternary_kernel GROUPED_SINGLE = {arrange_grouped_single, multiply_grouped_single,
                                                  .row_tile = TRI_SCALE_ROWS, .token_tile = 1};
