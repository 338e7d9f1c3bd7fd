// What the prefill kernels at 256 bits share. They need no multiply: four weights can take 81
// values, so a lookup table holds the 81 signed sums of four columns, with 16 tokens in the lanes,
// and one load and add does the work of 64 multiply-adds. It pays once enough rows share each
// table.
#pragma once

#include "kernel/x86/ternary_single.h"

enum {
    LOOKUP_TOKENS = 16,
    LOOKUP_ROWS = 1280,
    TABLE_ENTRIES = 81,
    STEP_TABLES = 8, // 20 KB, in the first-level cache; they cover half the columns of a beat
    BLOCK_BEATS = 4, // a cache line of each row
    FEWEST_LOOKUP_ROWS = 320
};

// Where a row's entries lie, in bytes from the start of the tables.
typedef struct entry_offsets {
    uint64_t four[STEP_TABLES / 4];
} entry_offsets;

typedef struct lookup_tables {
    bytes tables[STEP_TABLES][TABLE_ENTRIES];
    entry_offsets offsets[2 * BLOCK_BEATS][LOOKUP_ROWS + 4]; // padded, not to share cache sets
} lookup_tables;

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
                         lookup_tables *lookup) {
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
            store_bytes(&lookup->offsets[2 * b][row], offsets_of(planes));
            store_bytes(&lookup->offsets[2 * b + 1][row], offsets_of(shift_right(planes, 4)));
        }
    }
}

// ---- Codes to tables ----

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

// Fills the tables for step `step` of the block that starts at `first_beat`, and the tokens from
// `first_token` on. Returns the sum of the magnitudes of their codes.
TILE bytes fill_tables(const tri_ternary_task *task, size_t first_token, size_t first_beat,
                       size_t step, lookup_tables *lookup) {
    const size_t stride = tri_arranged_bytes(task->cols);
    const int8_t *codes =
        task->arranged + first_token * stride + arranged_place(first_beat + step / 2);
    bytes columns[STEP_TABLES][4];
    const bytes reach =
        gather_columns(codes, stride, task->tokens - first_token, step % 2, columns);
    for (size_t i = 0; i < STEP_TABLES; i++) fill_table(columns[i], lookup->tables[i]);
    return reach;
}

// ---- The product ----

// A step fetches one line for every eight rows, so that a block's steps fetch the next block. Only
// the last tokens to meet the block do so.
TILE prefetcher block_prefetcher(const tri_ternary_task *task, size_t first_token,
                                 size_t first_beat, size_t step) {
    const size_t row_bytes = tri_row_beats(task->cols) * TRI_BEAT_BYTES;
    return (prefetcher){(uintptr_t)task->beats + step * (task->rows / 8) * row_bytes +
                            (first_beat + BLOCK_BEATS) * TRI_BEAT_BYTES,
                        first_token + LOOKUP_TOKENS >= task->tokens ? row_bytes : 0};
}

TILE bytes add_row_entries(bytes accumulator, const char *tables, const entry_offsets *offsets) {
    UNROLLED (size_t i = 0; i < STEP_TABLES / 4; i++) {
        // Loads bound this loop, so four offsets come in one, which the compiler must not undo.
        uint64_t four = offsets->four[i];
        __asm__("" : "+r"(four));
        const size_t at[4] = {(uint16_t)four, (uint32_t)four >> 16, (uint16_t)(four >> 32),
                              four >> 48};
        UNROLLED (size_t j = 0; j < 4; j++)
            accumulator = add_words(accumulator, load_bytes(tables + at[j]));
    }
    return accumulator;
}

// Nearly all of prefill's time; inlined, it would lose registers to its caller.
static __attribute__((noinline)) void add_entries(const lookup_tables *lookup, size_t step,
                                                  size_t rows, prefetcher upcoming,
                                                  bytes *accumulators) {
    const char *tables = (const char *)lookup->tables;
    const entry_offsets *offsets = lookup->offsets[step];
    for (const bytes *end = accumulators + rows; accumulators < end;
         accumulators += 8, offsets += 8) {
        prefetch_next(&upcoming);
        UNROLLED (size_t i = 0; i < 8; i++)
            accumulators[i] = add_row_entries(accumulators[i], tables, offsets + i);
    }
}

// `look_up` takes what is large enough for tables, in parts of up to `most_rows` (a multiple of 16)
// and `most_tokens`. The last rows, and a last tile of less than `fewest_tokens`, go to a kernel of
// dot products.
TILE void cut_for_tables(const tri_ternary_task *task, size_t most_rows, size_t fewest_tokens,
                         size_t most_tokens, multiply_fn *look_up, multiply_fn *multiply_edge) {
    const size_t spare = task->tokens % LOOKUP_TOKENS;
    const size_t tokens = task->tokens - (spare < fewest_tokens ? spare : 0);
    size_t row = 0;
    while (tokens > 0 && task->rows - row >= FEWEST_LOOKUP_ROWS) {
        const size_t rows = tri_min((task->rows - row) / 16 * 16, most_rows);
        for (size_t t = 0; t < tokens; t += most_tokens) {
            const tri_ternary_task part =
                tri_ternary_part(task, row, rows, t, tri_min(tokens - t, most_tokens));
            look_up(&part);
        }
        row += rows;
    }
    const tri_ternary_task last_rows =
        tri_ternary_part(task, row, task->rows - row, 0, task->tokens);
    multiply_edge(&last_rows);
    const tri_ternary_task last_tokens =
        tri_ternary_part(task, 0, row, tokens, task->tokens - tokens);
    multiply_edge(&last_tokens);
}
