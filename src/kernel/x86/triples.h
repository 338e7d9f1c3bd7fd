// The ternary product for many tokens on AMD's AVX-512, for one scale and for group scales. Three
// weights can take 27 values, so one register holds every sum of three of a token's codes, and a
// permutation looks them up for 32 rows. That and an add do 96 multiply-adds, on pipes that can
// take two of each in a cycle; two dot products do 128.
#pragma once

#include "kernel/x86/groups.h"
#include "kernel/x86/panel.h"

// A run is the columns that are summed in 16 bits. It is a group; a matrix with one scale is taken
// as groups of 128 whose scales are 1, since f32 holds its sums exactly.
enum {
    RUN_BEATS = TRI_MAX_GROUP / TRI_BEAT_COLS,
    RUN_TRIPLES = (TRI_MAX_GROUP + 2) / 3,
    WORD_ROWS = 2 * LANES, // in a vector of indices
    TILE_VECTORS = 4,
    TRIPLE_TILE_ROWS = TILE_VECTORS * WORD_ROWS,
    TRIPLE_ROWS = 1024, // that share the making of a table
    TRIPLE_TOKENS = 96  // that share the making of an index
};

_Static_assert(TRI_MAX_COLS * 2 * 128 <= 1 << 24, "f32 holds a row");
_Static_assert(TRI_MAX_GROUP * 2 * 128 <= -INT16_MIN, "16 bits hold a run");

typedef struct triple_scratch {
    bytes tables[RUN_TRIPLES][TILE_TOKENS];
    bytes indices[TRIPLE_ROWS / TRIPLE_TILE_ROWS][RUN_TRIPLES][TILE_VECTORS];
    float scales[TRIPLE_ROWS]; // the weights', for the run
    tri_beat last_rows[WORD_ROWS][RUN_BEATS];
    // [tile of tokens][tile of rows][token][TRIPLE_TILE_ROWS]
    float totals[TRIPLE_TOKENS * TRIPLE_ROWS];
} triple_scratch;

_Static_assert(sizeof(triple_scratch) <= TRI_TERNARY_SCRATCH, "the scratch holds the totals");

// The codes keep their order.
static void arrange_triples(const tri_arrange_task *task) {
    memcpy(task->arranged, task->codes, tri_round_up(task->cols, TRI_BEAT_COLS));
    if (task->group)
        append_group_terms(task);
    else
        append_code_sum(task);
}

TILE size_t triples_in(size_t beats) {
    return tri_ceil_div(beats * TRI_BEAT_COLS, 3);
}

// ---- Weights to indices ----

// An index has a digit in base 3 for each of three weights, which is the weight + 1. So three zeros
// are 13, and the bits of `pos` and `neg`, read in base 3, are added to that and taken from it.
#define EACH_POS(n) (n), (n) + 1, (n) + 3, (n) + 4, (n) + 9, (n) + 10, (n) + 12, (n) + 13

// By three bits of `pos` and, above them, three of `neg`.
static const int16_t INDEX_OF_BITS[2][WORD_ROWS] = {
    {EACH_POS(13), EACH_POS(13 - 1), EACH_POS(13 - 3), EACH_POS(13 - 4)},
    {EACH_POS(13 - 9), EACH_POS(13 - 10), EACH_POS(13 - 12), EACH_POS(13 - 13)}};

// Moves three bits of a plane, from bit `from` of its words on, to bit `to`. Other bits are junk.
TILE bytes three_bits(const bytes *words, size_t from, size_t to) {
    const bytes *word = words + from / 16;
    const size_t bit = from % 16;
    const bytes low = bit >= to ? shift_right(word[0], (uint8_t)(bit - to))
                                : _mm512_slli_epi16(word[0], (uint8_t)(to - bit));
    if (bit + 3 <= 16) return low;
    return low | _mm512_slli_epi16(word[1], (uint8_t)(16 - bit + to));
}

// Of 32 rows, the first 16 go to the low words of the lanes and the others to the high ones.
TILE void index_rows(const tri_beat *rows, size_t row_beats, size_t beats, bytes *out) {
    bytes pos[4 * RUN_BEATS + 1];
    bytes neg[4 * RUN_BEATS + 1];
    UNROLLED (size_t b = 0; b < beats; b++) {
        bytes words[8];
        UNROLLED (size_t i = 0; i < 8; i++)
            words[i] = gather_beats(rows + (i / 2 + i % 2 * LANES) * row_beats + b, row_beats);
        transpose_words(words);
        UNROLLED (size_t i = 0; i < 4; i++) {
            pos[4 * b + i] = words[i];
            neg[4 * b + i] = words[4 + i];
        }
    }
    // Past the run's end the weights are -1, whose digit of 0 ignores the codes.
    pos[4 * beats] = splat_byte(0);
    neg[4 * beats] = splat_byte(0xFF);

    UNROLLED (size_t word = 0; word < 4 * beats; word++) {
        UNROLLED (size_t k = tri_ceil_div(16 * word, 3); 3 * k < 16 * (word + 1); k++) {
            const bytes bits =
                _mm512_ternarylogic_epi32(_mm512_set1_epi16(7), three_bits(pos, 3 * k, 0),
                                          three_bits(neg, 3 * k, 3), 0xCA); // a ? b : c
            out[k * TILE_VECTORS] = _mm512_permutex2var_epi16(load_bytes(INDEX_OF_BITS[0]), bits,
                                                              load_bytes(INDEX_OF_BITS[1]));
        }
    }
}

// The run of `beats` beats from `first_beat` on, for every row.
static void index_run(const tri_ternary_task *task, size_t first_beat, size_t beats) {
    triple_scratch *scratch = task->scratch;
    const size_t row_beats = tri_row_beats(task->cols);
    for (size_t row = 0; row < tri_round_up(task->rows, TRIPLE_TILE_ROWS); row += WORD_ROWS) {
        const tri_beat *rows = (const tri_beat *)scratch->last_rows;
        size_t pitch = RUN_BEATS;
        if (row + WORD_ROWS <= task->rows) {
            rows = task->beats + row * row_beats + first_beat;
            pitch = row_beats;
            for (size_t r = WORD_ROWS; r < 2 * WORD_ROWS; r++)
                prefetch((uintptr_t)rows + r * row_beats * TRI_BEAT_BYTES);
        } else { // the matrix ends, and nothing may be read past it
            memset(scratch->last_rows, 0, sizeof scratch->last_rows);
            for (size_t r = row; r < task->rows; r++)
                memcpy(scratch->last_rows[r - row], task->beats + r * row_beats + first_beat,
                       beats * sizeof *rows);
        }
        bytes *out =
            (bytes *)scratch->indices[row / TRIPLE_TILE_ROWS] + row / WORD_ROWS % TILE_VECTORS;
        if (beats == 1)
            index_rows(rows, pitch, 1, out);
        else
            index_rows(rows, pitch, RUN_BEATS, out);
    }
}

static void widen_run_scales(const tri_ternary_task *task, size_t group) {
    triple_scratch *scratch = task->scratch;
    const size_t groups = tri_row_groups(task->cols, task->group);
    for (size_t row = 0; row < tri_round_up(task->rows, TRIPLE_TILE_ROWS); row += LANES) {
        const uint16_t *scales =
            task->scales + tri_scale_index(groups, row < task->rows ? row : 0, group);
        prefetch_far((uintptr_t)scales + TRI_CACHE_LINE);
        store(scratch->scales + row, load_f16(scales));
    }
}

// ---- Codes to tables ----

// A lane holds four codes: its low word multiplies the first two, its high word the others, and
// after a rotation each word gets the rest. These are the matching digits of each word's index.
#define DIGIT(index, place) ((index) / (place) % 3)
#define STRAIGHT(i) DIGIT(i, 1), DIGIT(i, 3), DIGIT((i) + 1, 9), 0
#define ROTATED(i) DIGIT(i, 9), 0, DIGIT((i) + 1, 1), DIGIT((i) + 1, 3)
#define EACH_LANE(f) \
    f(0), f(2), f(4), f(6), f(8), f(10), f(12), f(14), f(16), f(18), f(20), f(22), f(24), f(26)

static const uint8_t TABLE_DIGITS[2][WIDTH] = {{EACH_LANE(STRAIGHT)}, {EACH_LANE(ROTATED)}};

TILE bytes table_of(const int8_t *codes) {
    int32_t four_codes;
    memcpy(&four_codes, codes, sizeof four_codes);
    const bytes x = _mm512_set1_epi32(four_codes);
    return _mm512_add_epi16(
        _mm512_maddubs_epi16(load_bytes(TABLE_DIGITS[0]), x),
        _mm512_maddubs_epi16(load_bytes(TABLE_DIGITS[1]), _mm512_rol_epi32(x, 16)));
}

// ---- The product ----

// A run, and a tile of tokens.
typedef struct triple_pass {
    triple_scratch *scratch;
    size_t triples, row_tiles;
    const int8_t *codes;
    size_t stride;
    group_term terms[TILE_TOKENS];
    float *totals;
    prefetcher upcoming; // each row's next cache line
    size_t prefetches;   // while a tile of rows meets these tokens
} triple_pass;

// The sum never saturates, but a saturating add was an eighth faster than a plain one on a Zen 5.
TILE bytes add_looked_up(bytes accumulator, bytes indices, bytes table) {
    const bytes entries = _mm512_permutexvar_epi16(indices, table);
#if DOT_IN_ASSEMBLY
    __asm__("vpaddsw %1, %0, %0" : "+v"(accumulator) : "v"(entries));
    return accumulator;
#else
    return _mm512_adds_epi16(accumulator, entries);
#endif
}

TILE void close_run(const triple_pass *pass, size_t row_tile, size_t tokens,
                    bytes accumulator[][TILE_VECTORS]) {
    float *y = pass->totals + row_tile * tokens * TRIPLE_TILE_ROWS;
    const float *scales = pass->scratch->scales + row_tile * TRIPLE_TILE_ROWS;
    UNROLLED (size_t v = 0; v < TILE_VECTORS; v++, y += WORD_ROWS, scales += WORD_ROWS) {
        const floats low_scales = load(scales);
        const floats high_scales = load(scales + LANES);
        UNROLLED (size_t t = 0; t < tokens; t++) {
            const floats code_scale = splat(pass->terms[t].scale);
            const bytes sums = kept(accumulator[t][v]);
            float *low = y + t * TRIPLE_TILE_ROWS;
            store(low, join_group(load(low), low_words(sums), code_scale, low_scales));
            store(low + LANES,
                  join_group(load(low + LANES), high_words(sums), code_scale, high_scales));
        }
    }
}

TILE void look_up_tile(triple_pass *pass, size_t tokens) {
    triple_scratch *scratch = pass->scratch;
    const size_t triples = pass->triples;
    const int8_t *codes = pass->codes;
    const size_t stride = pass->stride;
    prefetcher upcoming = pass->upcoming;
    for (size_t k = 0; k < triples; k++)
        UNROLLED (size_t t = 0; t < tokens; t++)
            scratch->tables[k][t] = table_of(codes + t * stride + 3 * k);

    for (size_t row_tile = 0; row_tile < pass->row_tiles; row_tile++) {
        bytes accumulator[TILE_TOKENS][TILE_VECTORS];
        UNROLLED (size_t t = 0; t < tokens; t++)
            UNROLLED (size_t v = 0; v < TILE_VECTORS; v++)
                accumulator[t][v] = kept(_mm512_set1_epi16((int16_t)pass->terms[t].opening));
        size_t k = 0;
        do {
            if (k < pass->prefetches) prefetch_next(&upcoming);
            bytes indices[TILE_VECTORS];
            UNROLLED (size_t v = 0; v < TILE_VECTORS; v++)
                indices[v] = scratch->indices[row_tile][k][v];
            UNROLLED (size_t t = 0; t < tokens; t++) {
                const bytes table = load_operand(&scratch->tables[k][t], TILE_VECTORS);
                UNROLLED (size_t v = 0; v < TILE_VECTORS; v++)
                    accumulator[t][v] = add_looked_up(accumulator[t][v], indices[v], table);
            }
        } while (++k < triples);
        close_run(pass, row_tile, tokens, accumulator);
    }
    pass->upcoming = upcoming;
}

// With one scale, the totals still hold the sum of the codes.
TILE void deliver_sums(int32_t *out, floats totals, size_t count, int32_t excess) {
    const bytes sums = _mm512_sub_epi32(_mm512_cvtps_epi32(totals), _mm512_set1_epi32(excess));
    if (count >= LANES)
        store_bytes(out, sums);
    else
        memcpy(out, &sums, count * sizeof *out);
}

// Leaves zeros, with which the next rows start.
static void deliver_totals(const tri_ternary_task task, size_t first, size_t tokens,
                           float *totals) {
    for (size_t tile_row = 0; tile_row < task.rows; tile_row += TRIPLE_TILE_ROWS) {
        for (size_t t = first; t < first + tokens; t++) {
            const int8_t *arranged = task.arranged + t * tri_arranged_bytes(task.cols);
            for (size_t row = tile_row; row < tile_row + TRIPLE_TILE_ROWS;
                 row += LANES, totals += LANES) {
                const floats y = load(totals);
                store(totals, splat(0));
                if (row >= task.rows) continue;
                const size_t at = t * task.out_stride + row;
                if (task.group)
                    deliver_values(task.values + at, y, task.rows - row, task.add);
                else
                    deliver_sums(task.sums + at, y, task.rows - row, code_sum(arranged, task.cols));
            }
        }
    }
}

static void look_up_run(const tri_ternary_task *task, size_t first_beat, size_t beats) {
    triple_scratch *scratch = task->scratch;
    triple_pass pass = {
        .scratch = scratch,
        .triples = triples_in(beats),
        .row_tiles = tri_ceil_div(task->rows, TRIPLE_TILE_ROWS),
        .stride = tri_arranged_bytes(task->cols),
        .totals = scratch->totals,
        .upcoming = {(uintptr_t)(task->beats + first_beat) + TRI_CACHE_LINE,
                     tri_row_beats(task->cols) * TRI_BEAT_BYTES},
        .prefetches = tri_ceil_div(TRIPLE_TILE_ROWS, tri_ceil_div(task->tokens, TILE_TOKENS))};
    index_run(task, first_beat, beats);
    if (task->group) widen_run_scales(task, first_beat / beats);
    for (size_t first = 0; first < task->tokens;) {
        const size_t taken = next_tile(task->tokens - first);
        const int8_t *arranged = task->arranged + first * pass.stride;
        pass.codes = arranged + first_beat * TRI_BEAT_COLS;
        for (size_t t = 0; t < taken; t++)
            pass.terms[t] =
                task->group ? terms_of(arranged + t * pass.stride, task->cols)[first_beat / beats]
                            : (group_term){0, 1};
        for (size_t t = taken; t < taken + TILE_TOKENS; t++) // the next tile's codes
            prefetch_bytes((uintptr_t)pass.codes + t * pass.stride, TRI_MAX_GROUP);
        switch (taken) {
        case 1: look_up_tile(&pass, 1); break;
        case 2: look_up_tile(&pass, 2); break;
        case 3: look_up_tile(&pass, 3); break;
        case 4: look_up_tile(&pass, 4); break;
        case 5: look_up_tile(&pass, 5); break;
        default: look_up_tile(&pass, TILE_TOKENS); break;
        }
        if (first_beat + beats == tri_row_beats(task->cols))
            deliver_totals(*task, first, taken, pass.totals);
        first += taken;
        pass.totals += taken * pass.row_tiles * TRIPLE_TILE_ROWS;
    }
}

// As many rows and tokens as the scratch holds.
static void look_up_triples(const tri_ternary_task *task) {
    const size_t row_beats = tri_row_beats(task->cols);
    const size_t run_beats = task->group == TRI_BEAT_COLS ? 1 : RUN_BEATS;
    for (size_t b = 0; b < row_beats; b += run_beats)
        look_up_run(task, b, tri_min(row_beats - b, run_beats));
}

static void multiply_triples(const tri_ternary_task *task) {
    triple_scratch *scratch = task->scratch;
    const size_t parts = tri_ceil_div(task->tokens, TRIPLE_TOKENS);
    const size_t tokens = tri_ceil_div(task->tokens, parts);
    memset(scratch->totals, 0,
           tokens * tri_min(tri_round_up(task->rows, TRIPLE_TILE_ROWS), TRIPLE_ROWS) *
               sizeof(float));
    for (size_t row = 0; row < TRIPLE_ROWS; row += LANES) store(scratch->scales + row, splat(1));
    for (size_t row = 0; row < task->rows; row += TRIPLE_ROWS)
        for (size_t token = 0; token < task->tokens; token += tokens) {
            const tri_ternary_task part =
                tri_ternary_part(task, row, tri_min(task->rows - row, TRIPLE_ROWS), token,
                                 tri_min(task->tokens - token, tokens));
            look_up_triples(&part);
        }
}

static const tri_ternary_kernel TRIPLES = {arrange_triples, multiply_triples,
                                           .row_tile = TRIPLE_TILE_ROWS, .token_tile = 1,
                                           .block = {TRIPLE_ROWS, 32}};
