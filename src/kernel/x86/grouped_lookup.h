// Group scales for prefill at 256 bits, by lookup tables. A group's sum always fits an accumulator,
// which is scaled and added to the row's values at the end of the group. The values keep the tokens
// in their lanes, and are transposed once, at the end.
#pragma once

#include "kernel/x86/grouped_single.h"
#include "kernel/x86/tables.h"

enum { FEWEST_GROUPED_LOOKUP_TOKENS = 11, GROUPED_LOOKUP_ROWS = 1024, GROUPED_TOKEN_TILES = 4 };

// A number for each of 16 tokens.
typedef struct tile_floats {
    floats even, odd;
} tile_floats;

typedef struct grouped_lookup_scratch {
    lookup_tables lookup;
    bytes accumulators[GROUPED_LOOKUP_ROWS];
    float scales[BLOCK_BEATS][GROUPED_LOOKUP_ROWS]; // the weights', for each of the block's groups
    tile_floats values[GROUPED_TOKEN_TILES][GROUPED_LOOKUP_ROWS];
} grouped_lookup_scratch;

_Static_assert(sizeof(grouped_lookup_scratch) <= TRI_TERNARY_SCRATCH, "the scratch holds a tile");

// ---- A group's steps. Inlined, they would lose registers to their caller. ----

static __attribute__((noinline)) void
open_accumulators(grouped_lookup_scratch *scratch, size_t step, size_t rows, prefetcher upcoming) {
    const char *tables = (const char *)scratch->lookup.tables;
    const entry_offsets *offsets = scratch->lookup.offsets[step];
    for (bytes *accumulator = scratch->accumulators; accumulator < scratch->accumulators + rows;
         accumulator += 8, offsets += 8) {
        prefetch_next(&upcoming);
        UNROLLED (size_t i = 0; i < 8; i++)
            accumulator[i] = add_row_entries(splat_byte(0), tables, offsets + i);
    }
}

static __attribute__((noinline)) void
join_accumulators(grouped_lookup_scratch *scratch, size_t step, size_t rows, prefetcher upcoming,
                  const float *weight_scales, const tile_floats *tile_scales, tile_floats *y) {
    const char *tables = (const char *)scratch->lookup.tables;
    const entry_offsets *offsets = scratch->lookup.offsets[step];
    const bytes *accumulator = scratch->accumulators;
    const tile_floats code_scales = *tile_scales;
    for (const tile_floats *end = y + rows; y < end;
         y += 8, accumulator += 8, offsets += 8, weight_scales += 8) {
        prefetch_next(&upcoming);
        UNROLLED (size_t i = 0; i < 8; i++) {
            const bytes sums = add_row_entries(accumulator[i], tables, offsets + i);
            const floats weight_scale = splat(weight_scales[i]);
            y[i].even = join_group(y[i].even, low_words(sums), code_scales.even, weight_scale);
            y[i].odd = join_group(y[i].odd, high_words(sums), code_scales.odd, weight_scale);
        }
    }
}

// Lanes without a token repeat the last one.
static tile_floats gather_scales(const tri_ternary_task *task, size_t first_token, size_t group) {
    float scales[2][LANES];
    for (size_t i = 0; i < LOOKUP_TOKENS; i++) {
        const size_t token = tri_min(first_token + i, task->tokens - 1);
        const int8_t *arranged = task->arranged + token * tri_arranged_bytes(task->cols);
        scales[i % 2][i / 2] = terms_of(arranged, task->cols)[group].scale;
    }
    return (tile_floats){load(scales[0]), load(scales[1])};
}

// Group `group` of the block that starts at `first_beat`, for one tile of tokens and every row.
static void look_up_group(const tri_ternary_task *task, size_t first_token, size_t first_beat,
                          size_t group) {
    grouped_lookup_scratch *scratch = task->scratch;
    const size_t steps = 2 * task->group / TRI_BEAT_COLS;
    const tile_floats code_scales =
        gather_scales(task, first_token, first_beat * TRI_BEAT_COLS / task->group + group);
    for (size_t i = 0; i < steps; i++) {
        const size_t step = group * steps + i;
        const prefetcher upcoming = block_prefetcher(task, first_token, first_beat, step);
        fill_tables(task, first_token, first_beat, step, &scratch->lookup);
        if (i == 0)
            open_accumulators(scratch, step, task->rows, upcoming);
        else if (i + 1 < steps)
            add_entries(&scratch->lookup, step, task->rows, upcoming, scratch->accumulators);
        else
            join_accumulators(scratch, step, task->rows, upcoming, scratch->scales[group],
                              &code_scales, scratch->values[first_token / LOOKUP_TOKENS]);
    }
}

// ---- The product ----

static void widen_block_scales(const tri_ternary_task *task, size_t first_group, size_t groups) {
    grouped_lookup_scratch *scratch = task->scratch;
    for (size_t row = 0; row < task->rows; row += LANES) {
        const uint16_t *scales = row_scales(task, row) + first_group * TRI_SCALE_ROWS;
        for (size_t g = 0; g < groups; g++, scales += TRI_SCALE_ROWS) {
            prefetch_far((uintptr_t)scales + groups * TRI_SCALE_ROWS * sizeof *scales);
            store(&scratch->scales[g][row], load_f16(scales));
        }
    }
}

// Transposes eight by eight floats.
TILE void transpose_floats(floats v[8]) {
    UNROLLED (size_t round = 0; round < 2; round++) {
        floats mixed[8];
        UNROLLED (size_t i = 0; i < 8; i += 2) {
            const size_t from = i / 4 * 4 + i % 4 / 2;
            mixed[i] = _mm256_unpacklo_ps(v[from], v[from + 2]);
            mixed[i + 1] = _mm256_unpackhi_ps(v[from], v[from + 2]);
        }
        UNROLLED (size_t i = 0; i < 8; i++) v[i] = mixed[i];
    }
    UNROLLED (size_t i = 0; i < 4; i++) {
        const floats low = _mm256_permute2f128_ps(v[i], v[i + 4], 0x20);
        v[i + 4] = _mm256_permute2f128_ps(v[i], v[i + 4], 0x31);
        v[i] = low;
    }
}

// The even or the odd tokens of a tile.
static void deliver_transposed(const tri_ternary_task *task, size_t first_token, bool odd,
                               const tile_floats *y) {
    for (size_t row = 0; row < task->rows; row += LANES) {
        floats v[LANES];
        UNROLLED (size_t i = 0; i < LANES; i++) v[i] = odd ? y[row + i].odd : y[row + i].even;
        transpose_floats(v);
        UNROLLED (size_t i = 0; i < LANES; i++) {
            const size_t token = first_token + 2 * i + odd;
            if (token < task->tokens)
                deliver_values(task->values + token * task->out_stride + row, v[i], LANES,
                               task->add);
        }
    }
}

// As many rows and tokens as the scratch holds; the rows are a multiple of 16.
static void look_up_grouped(const tri_ternary_task *task) {
    grouped_lookup_scratch *scratch = task->scratch;
    const size_t row_beats = tri_row_beats(task->cols);
    for (size_t t = 0; t < task->tokens; t += LOOKUP_TOKENS)
        memset(scratch->values[t / LOOKUP_TOKENS], 0, task->rows * sizeof(tile_floats));

    for (size_t b = 0; b < row_beats; b += BLOCK_BEATS) {
        const size_t beats = tri_min(row_beats - b, BLOCK_BEATS);
        const size_t groups = beats * TRI_BEAT_COLS / task->group;
        decode_block(task->beats + b, task->rows, row_beats, beats, &scratch->lookup);
        widen_block_scales(task, b * TRI_BEAT_COLS / task->group, groups);
        for (size_t t = 0; t < task->tokens; t += LOOKUP_TOKENS)
            for (size_t g = 0; g < groups; g++) look_up_group(task, t, b, g);
    }
    for (size_t t = 0; t < task->tokens; t += LOOKUP_TOKENS) {
        deliver_transposed(task, t, false, scratch->values[t / LOOKUP_TOKENS]);
        deliver_transposed(task, t, true, scratch->values[t / LOOKUP_TOKENS]);
    }
}

static void multiply_grouped_by_lookup(const tri_ternary_task *task) {
    cut_for_tables(task, GROUPED_LOOKUP_ROWS, FEWEST_GROUPED_LOOKUP_TOKENS,
                   GROUPED_TOKEN_TILES * LOOKUP_TOKENS, look_up_grouped, multiply_grouped_single);
}

static const tri_ternary_kernel GROUPED_LOOKUP = {
    arrange_grouped_single, multiply_grouped_by_lookup, .row_tile = TRI_SCALE_ROWS, .token_tile = 1,
    .block = {GROUPED_LOOKUP_ROWS, LOOKUP_TOKENS}};
