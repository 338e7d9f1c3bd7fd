// The ternary product for a prompt on AVX2, without a multiply. Four weights can take 81 values, so
// a table holds the 81 signed sums of four columns, with 16 tokens in the lanes, and one load and
// add does the work of 64 multiply-adds. It pays once enough rows share each table.
#pragma once

#include "kernel/x86/ternary_few.h"

enum {
    LOOKUP_TOKENS = 16,
    LOOKUP_ROWS = 1280,
    TABLE_ENTRIES = 81,
    STEP_TABLES = 8,  // 20 KB, in the first-level cache; they cover half the columns of a beat
    BLOCK_BEATS = 4,  // a cache line of each row
    TOKEN_GROUPS = 8, // that share the decoding of a block
    FEWEST_LOOKUP_TOKENS = 13,
    FEWEST_LOOKUP_ROWS = 320
};

// Where a row's entries lie, in bytes from the start of the tables.
typedef struct entry_offsets {
    uint64_t four[STEP_TABLES / 4];
} entry_offsets;

// Sixteen tokens' sums, gathered in 16 bits for as long as they surely fit.
typedef struct token_group {
    bytes reach; // the sum of |code| since the last flush, which no tally can pass
    bytes tallies[LOOKUP_ROWS];
} token_group;

typedef struct lookup_scratch {
    bytes tables[STEP_TABLES][TABLE_ENTRIES];
    entry_offsets offsets[2 * BLOCK_BEATS][LOOKUP_ROWS + 4]; // padded, not to share cache sets
    token_group groups[TOKEN_GROUPS];
} lookup_scratch;

_Static_assert(sizeof(lookup_scratch) <= TRI_TERNARY_SCRATCH, "the scratch holds the tables");

// ---- Weights to offsets ----

// An entry's number has a digit in base 3 for each of its four weights: 1 for +1, and 2 for -1.
// `planes` has four bits of `pos` in its even bytes, and those of `neg` in the odd ones.
TILE bytes offsets_of(bytes planes) {
    const bytes base3 = _mm256_broadcastsi128_si256(
        _mm_setr_epi8(0, 1, 3, 4, 9, 10, 12, 13, 27, 28, 30, 31, 36, 37, 39, 40));
    const bytes table_starts = _mm256_broadcastsi128_si256(_mm_mullo_epi16(
        _mm_setr_epi16(0, 1, 2, 3, 4, 5, 6, 7), _mm_set1_epi16(TABLE_ENTRIES * WIDTH)));
    const bytes in_table = _mm256_maddubs_epi16(_mm256_shuffle_epi8(base3, planes & splat_byte(15)),
                                                _mm256_set1_epi16(2 * WIDTH << 8 | WIDTH));
    return _mm256_add_epi16(in_table, table_starts);
}

// A beat's first step takes the low four bits of each plane byte, and its second the high four.
static void decode_block(const tri_beat *first, size_t rows, size_t row_beats, size_t beats,
                         lookup_scratch *scratch) {
    enum { ROWS_AHEAD = 32 };
    const size_t row_bytes = row_beats * TRI_BEAT_BYTES;
    for (size_t row = 0; row < rows; row += 2, first += 2 * row_beats) {
        prefetch((uintptr_t)first + ROWS_AHEAD * row_bytes);
        prefetch((uintptr_t)first + (ROWS_AHEAD + 1) * row_bytes);
        UNROLLED (size_t b = 0; b < BLOCK_BEATS; b++) {
            if (b == beats) break;
            const bytes two_rows =
                _mm256_set_m128i(_mm_loadu_si128((const __m128i *)(first + row_beats + b)),
                                 _mm_loadu_si128((const __m128i *)(first + b)));
            const bytes planes = _mm256_unpacklo_epi8(two_rows, _mm256_srli_si256(two_rows, 8));
            store_bytes(&scratch->offsets[2 * b][row], offsets_of(planes));
            store_bytes(&scratch->offsets[2 * b + 1][row], offsets_of(shift_right(planes, 4)));
        }
    }
}

// ---- Codes to tables ----

// Transposes eight by eight 16-bit numbers, in each half of the vectors.
TILE void transpose_words(bytes v[8]) {
    UNROLLED (size_t round = 0; round < 3; round++) {
        bytes mixed[8];
        UNROLLED (size_t i = 0; i < 4; i++) {
            mixed[2 * i] = _mm256_unpacklo_epi16(v[i], v[i + 4]);
            mixed[2 * i + 1] = _mm256_unpackhi_epi16(v[i], v[i + 4]);
        }
        UNROLLED (size_t i = 0; i < 8; i++) v[i] = mixed[i];
    }
}

// columns[i][j] is bit j of plane byte i, of the four bits that this step of a beat takes.
// Returns the sum of their magnitudes.
static bytes gather_columns(const int8_t *beat_codes, size_t stride, size_t tokens, size_t step,
                            bytes columns[STEP_TABLES][4]) {
    bytes reach = splat_byte(0);
    UNROLLED (size_t j = 0; j < 4; j++) {
        const int8_t *codes = beat_codes + (4 * step + j) * WIDTH;
        bytes v[8];
        // Lanes without a token repeat the last one.
        UNROLLED (size_t t = 0; t < 8; t++)
            v[t] = _mm256_cvtepi8_epi16(_mm_unpacklo_epi64(
                _mm_loadl_epi64((const __m128i *)(codes + tri_min(t, tokens - 1) * stride)),
                _mm_loadl_epi64((const __m128i *)(codes + tri_min(t + 8, tokens - 1) * stride))));
        transpose_words(v);
        UNROLLED (size_t i = 0; i < 8; i++) {
            columns[i][j] = v[i];
            reach = _mm256_add_epi16(reach, _mm256_abs_epi16(v[i]));
        }
    }
    return reach;
}

TILE bytes add_digit(bytes sum, bytes column, size_t digit) {
    if (digit == 0) return sum;
    return digit == 1 ? _mm256_add_epi16(sum, column) : _mm256_sub_epi16(sum, column);
}

static void fill_table(const bytes columns[4], bytes table[TABLE_ENTRIES]) {
    const bytes x[4] = {columns[0], columns[1], columns[2], columns[3]};
    UNROLLED (size_t high = 0; high < 9; high++) {
        const bytes base = add_digit(add_digit(splat_byte(0), x[3], high / 3), x[2], high % 3);
        UNROLLED (size_t low = 0; low < 9; low++)
            table[9 * high + low] = add_digit(add_digit(base, x[1], low / 3), x[0], low % 3);
    }
}

// ---- The product ----

TILE bytes add_row_entries(bytes tally, const char *tables, const entry_offsets *offsets) {
    UNROLLED (size_t i = 0; i < STEP_TABLES / 4; i++) {
        // Loads bound this loop, so four offsets come in one, which the compiler must not undo.
        uint64_t four = offsets->four[i];
        __asm__("" : "+r"(four));
        const size_t at[4] = {(uint16_t)four, (uint32_t)four >> 16, (uint16_t)(four >> 32),
                              four >> 48};
        UNROLLED (size_t j = 0; j < 4; j++) tally = add_words(tally, load_bytes(tables + at[j]));
    }
    return tally;
}

// Nearly all of a prompt's time; inlined, it would lose registers to its caller. For every eight
// rows it fetches one line from `upcoming`, so that a block's steps fetch the next block.
static __attribute__((noinline)) void add_entries(const char *tables, const entry_offsets *offsets,
                                                  size_t rows, bytes *tallies, uintptr_t upcoming,
                                                  size_t upcoming_step) {
    for (const bytes *end = tallies + rows; tallies < end; tallies += 8, offsets += 8) {
        prefetch_far(upcoming);
        upcoming += upcoming_step;
        UNROLLED (size_t i = 0; i < 8; i++)
            tallies[i] = add_row_entries(tallies[i], tables, offsets + i);
    }
}

TILE void add_widened(int32_t *sums, __m128i tallies) {
    store_bytes(sums, _mm256_add_epi32(load_bytes(sums), _mm256_cvtepi16_epi32(tallies)));
}

// Moves the tallies into the task's 32-bit sums.
static void flush(token_group *group, const tri_ternary_task *task, size_t first_token) {
    const size_t tokens = tri_min(task->tokens - first_token, LOOKUP_TOKENS);
    const size_t stride = task->out_stride;
    for (size_t row = 0; row < task->rows; row += 8) {
        bytes v[8];
        UNROLLED (size_t i = 0; i < 8; i++) {
            v[i] = group->tallies[row + i];
            group->tallies[row + i] = splat_byte(0);
        }
        transpose_words(v);
        int32_t *sums = task->sums + first_token * stride + row;
        UNROLLED (size_t t = 0; t < 8; t++) {
            if (t < tokens) add_widened(sums + t * stride, _mm256_castsi256_si128(v[t]));
            if (t + 8 < tokens)
                add_widened(sums + (t + 8) * stride, _mm256_extracti128_si256(v[t], 1));
        }
    }
    group->reach = splat_byte(0);
}

// Step `step` of the block that starts at `first_beat`, for one group of tokens and every row.
static void take_step(const tri_ternary_task *task, size_t first_token, size_t first_beat,
                      size_t step) {
    lookup_scratch *scratch = task->scratch;
    token_group *group = &scratch->groups[first_token / LOOKUP_TOKENS];
    const size_t stride = tri_arranged_bytes(task->cols);
    const int8_t *codes =
        task->arranged + first_token * stride + arranged_place(first_beat + step / 2);
    bytes columns[STEP_TABLES][4];
    const bytes reach =
        gather_columns(codes, stride, task->tokens - first_token, step % 2, columns);

    // A step adds at most 32 * 128, so a reach past 32767 shows as a sign bit.
    const bytes sign_bits = _mm256_set1_epi16(INT16_MIN);
    if (!_mm256_testz_si256(_mm256_add_epi16(group->reach, reach), sign_bits))
        flush(group, task, first_token);
    group->reach = _mm256_add_epi16(group->reach, reach);

    for (size_t i = 0; i < STEP_TABLES; i++) fill_table(columns[i], scratch->tables[i]);
    const size_t row_bytes = tri_row_beats(task->cols) * TRI_BEAT_BYTES;
    const uintptr_t upcoming = (uintptr_t)task->beats + step * (task->rows / 8) * row_bytes +
                               (first_beat + BLOCK_BEATS) * TRI_BEAT_BYTES;
    const bool last_group = first_token + LOOKUP_TOKENS >= task->tokens;
    add_entries((const char *)scratch->tables, scratch->offsets[step], task->rows, group->tallies,
                upcoming, last_group ? row_bytes : 0);
}

// As many rows and tokens as the scratch holds; the rows are a multiple of 8.
static void look_up(const tri_ternary_task *task) {
    lookup_scratch *scratch = task->scratch;
    const size_t row_beats = tri_row_beats(task->cols);
    for (size_t t = 0; t < task->tokens; t++)
        memset(task->sums + t * task->out_stride, 0, task->rows * sizeof *task->sums);
    for (size_t g = 0; g * LOOKUP_TOKENS < task->tokens; g++)
        memset(&scratch->groups[g], 0, offsetof(token_group, tallies) + task->rows * WIDTH);

    for (size_t b = 0; b < row_beats; b += BLOCK_BEATS) {
        const size_t beats = tri_min(row_beats - b, BLOCK_BEATS);
        decode_block(task->beats + b, task->rows, row_beats, beats, scratch);
        for (size_t t = 0; t < task->tokens; t += LOOKUP_TOKENS)
            for (size_t step = 0; step < 2 * beats; step++) take_step(task, t, b, step);
    }
    for (size_t t = 0; t < task->tokens; t += LOOKUP_TOKENS)
        flush(&scratch->groups[t / LOOKUP_TOKENS], task, t);
}

// Tables take what is large enough for them, and dot products the edges.
static void multiply_by_lookup(const tri_ternary_task *task) {
    enum { MOST_TOKENS = TOKEN_GROUPS * LOOKUP_TOKENS };
    const size_t spare = task->tokens % LOOKUP_TOKENS;
    const size_t tokens = task->tokens - (spare < FEWEST_LOOKUP_TOKENS ? spare : 0);
    size_t row = 0;
    while (tokens > 0 && task->rows - row >= FEWEST_LOOKUP_ROWS) {
        const size_t rows = tri_min((task->rows - row) / 8 * 8, LOOKUP_ROWS);
        for (size_t t = 0; t < tokens; t += MOST_TOKENS) {
            const tri_ternary_task part =
                tri_ternary_part(task, row, rows, t, tri_min(tokens - t, MOST_TOKENS));
            look_up(&part);
        }
        row += rows;
    }
    const tri_ternary_task last_rows =
        tri_ternary_part(task, row, task->rows - row, 0, task->tokens);
    multiply_few(&last_rows);
    const tri_ternary_task last_tokens =
        tri_ternary_part(task, 0, row, tokens, task->tokens - tokens);
    multiply_few(&last_tokens);
}

static const tri_ternary_kernel LOOKUP = {arrange_single, multiply_by_lookup, .row_tile = 16,
                                          .token_tile = 1, .block = {LOOKUP_ROWS, LOOKUP_TOKENS}};
