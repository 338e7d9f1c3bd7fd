// The ternary product for prefill at 256 bits, by lookup tables.
#pragma once

#include "kernel/x86/tables.h"
#include "kernel/x86/ternary_few.h"

enum {
    FEWEST_LOOKUP_TOKENS = 13,
    TOKEN_TILES = 8 // that share the decoding of a block
};

// Sixteen tokens' sums, accumulated in 16 bits until they could overflow.
typedef struct token_tile {
    bytes reach; // the sum of |code| since the last flush, which no accumulator can pass
    bytes accumulators[LOOKUP_ROWS];
} token_tile;

typedef struct lookup_scratch {
    lookup_tables lookup;
    token_tile tiles[TOKEN_TILES];
} lookup_scratch;

_Static_assert(sizeof(lookup_scratch) <= TRI_TERNARY_SCRATCH, "the scratch holds the tables");

TILE void add_widened(int32_t *sums, __m128i accumulators) {
    store_bytes(sums, _mm256_add_epi32(load_bytes(sums), _mm256_cvtepi16_epi32(accumulators)));
}

// Moves the accumulators into the task's 32-bit sums.
static void flush(token_tile *tile, const tri_ternary_task *task, size_t first_token) {
    const size_t tokens = tri_min(task->tokens - first_token, LOOKUP_TOKENS);
    const size_t stride = task->out_stride;
    for (size_t row = 0; row < task->rows; row += 8) {
        bytes v[8];
        UNROLLED (size_t i = 0; i < 8; i++) {
            v[i] = tile->accumulators[row + i];
            tile->accumulators[row + i] = splat_byte(0);
        }
        transpose_words(v);
        int32_t *sums = task->sums + first_token * stride + row;
        UNROLLED (size_t t = 0; t < 8; t++) {
            if (t < tokens) add_widened(sums + t * stride, _mm256_castsi256_si128(v[t]));
            if (t + 8 < tokens)
                add_widened(sums + (t + 8) * stride, _mm256_extracti128_si256(v[t], 1));
        }
    }
    tile->reach = splat_byte(0);
}

// Step `step` of the block that starts at `first_beat`, for one tile of tokens and every row.
static void take_step(const tri_ternary_task *task, size_t first_token, size_t first_beat,
                      size_t step) {
    lookup_scratch *scratch = task->scratch;
    token_tile *tile = &scratch->tiles[first_token / LOOKUP_TOKENS];
    const bytes reach = fill_tables(task, first_token, first_beat, step, &scratch->lookup);

    // A step adds at most 32 * 128, so a reach past 32767 shows as a sign bit.
    const bytes sign_bits = _mm256_set1_epi16(INT16_MIN);
    if (!_mm256_testz_si256(_mm256_add_epi16(tile->reach, reach), sign_bits))
        flush(tile, task, first_token);
    tile->reach = _mm256_add_epi16(tile->reach, reach);

    add_entries(&scratch->lookup, step, task->rows,
                block_prefetcher(task, first_token, first_beat, step), tile->accumulators);
}

// As many rows and tokens as the scratch holds; the rows are a multiple of 16.
static void look_up(const tri_ternary_task *task) {
    lookup_scratch *scratch = task->scratch;
    const size_t row_beats = tri_row_beats(task->cols);
    for (size_t t = 0; t < task->tokens; t++)
        memset(task->sums + t * task->out_stride, 0, task->rows * sizeof *task->sums);
    for (size_t g = 0; g * LOOKUP_TOKENS < task->tokens; g++)
        memset(&scratch->tiles[g], 0, offsetof(token_tile, accumulators) + task->rows * WIDTH);

    for (size_t b = 0; b < row_beats; b += BLOCK_BEATS) {
        const size_t beats = tri_min(row_beats - b, BLOCK_BEATS);
        decode_block(task->beats + b, task->rows, row_beats, beats, &scratch->lookup);
        for (size_t t = 0; t < task->tokens; t += LOOKUP_TOKENS)
            for (size_t step = 0; step < 2 * beats; step++) take_step(task, t, b, step);
    }
    for (size_t t = 0; t < task->tokens; t += LOOKUP_TOKENS)
        flush(&scratch->tiles[t / LOOKUP_TOKENS], task, t);
}

static void multiply_by_lookup(const tri_ternary_task *task) {
    cut_for_tables(task, LOOKUP_ROWS, FEWEST_LOOKUP_TOKENS, TOKEN_TILES * LOOKUP_TOKENS, look_up,
                   multiply_few);
}

static const tri_ternary_kernel LOOKUP = {arrange_single, multiply_by_lookup, .row_tile = 16,
                                          .token_tile = 1, .block = {LOOKUP_ROWS, LOOKUP_TOKENS}};
