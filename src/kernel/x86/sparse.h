// The products that read only listed rows. The hardware cannot guess those, so both kernels
// prefetch every line that they will read.
#pragma once

#include "kernel/sparse.h"
#include "kernel/x86/ternary_single.h"

TILE void prefetch_rows(const tri_beat *beats, size_t cols, const uint32_t *rows, size_t count) {
    const size_t row_bytes = tri_row_beats(cols) * TRI_BEAT_BYTES;
    for (size_t i = 0; i < count; i++)
        for (size_t at = 0; at < row_bytes; at += TRI_CACHE_LINE)
            prefetch((uintptr_t)beats + rows[i] * row_bytes + at);
}

// ---- A sum for each listed row ----

static void multiply_listed(const tri_listed_task *task) {
    const tri_ternary_task whole = {
        .beats = task->beats, .cols = task->cols, .arranged = task->arranged, .sums = task->sums};
    const uint32_t *rows = task->rows;
    const size_t count = task->row_count;
    const size_t ahead = rows_ahead(tri_row_beats(task->cols) * TRI_BEAT_BYTES);
    prefetch_rows(task->beats, task->cols, rows, tri_min(ahead, count));
    for (size_t i = 0; i < count; i++) {
        const band_walk walk = {.row = rows[i], .upcoming = rows[tri_min(i + ahead, count - 1)]};
        multiply_row(&whole, walk, 0, 1);
    }
}

// ---- A sum for each column ----
//
// The bytes of DOT_ROWS rows are interleaved, so that each lane of a dot product takes one column
// of them all. A vector of beats has its sums in the scratch as [half][bit]: in each 128 bits,
// 32-bit lane j is column 32 * half + 8 * j + bit of that beat.

enum {
    DOT_ROWS = HAS_VNNI ? 4 : 2,
    BLOCK_ROWS = 16, // between two visits to the scratch
    FIELD_PLACES = HAS_VNNI ? 4 : 2,
    SUM_LANES = WIDTH / sizeof(int32_t),
    VECTOR_COLS = VECTOR_BEATS * TRI_BEAT_COLS
};

// A field is masked where it lies, and so counts up to 64 times too much with VNNI, and 4 without.
_Static_assert((int64_t)TRI_MAX_COLS * 2 * 64 * 128 <= INT32_MAX, "a lane holds every row");
_Static_assert(HAS_VNNI || 2 * 4 * BLOCK_ROWS / DOT_ROWS <= ACCUMULATOR_LIMIT,
               "an accumulator holds a block");

TILE uint8_t place_shift(size_t bit) {
    return (uint8_t)(bit / 2 % FIELD_PLACES * 2);
}

// Past the end of the list it repeats the last row, with codes of 0.
typedef struct row_block {
    const tri_beat *rows[BLOCK_ROWS];
    int8_t codes[BLOCK_ROWS];
} row_block;

TILE void fill_block(const tri_transposed_task *task, size_t first, row_block *block) {
    for (size_t i = 0; i < BLOCK_ROWS; i++) {
        const size_t at = tri_min(first + i, task->row_count - 1);
        block->rows[i] = task->beats + task->rows[at] * tri_row_beats(task->cols);
        block->codes[i] = (int8_t)(at == first + i ? task->codes[at] : 0);
    }
}

TILE bytes splat_codes(const int8_t *codes) {
    int32_t four;
    int16_t two;
    memcpy(HAS_VNNI ? (void *)&four : (void *)&two, codes, DOT_ROWS);
    return HAS_VNNI ? MM(set1_epi32)(four) : MM(set1_epi16)(two);
}

TILE bytes half_of_words(bytes a, bytes b, size_t half) {
    return half ? MM(unpackhi_epi16)(a, b) : MM(unpacklo_epi16)(a, b);
}

// Four rows fill two vectors of fields, of which this is one half. Two rows fill one.
TILE fields interleave_rows(const tri_beat *const *rows, size_t beat, size_t count, size_t half) {
    bytes pos[2], neg[2];
    UNROLLED (size_t pair = 0; pair < DOT_ROWS / 2; pair++) {
        const tri_beat *first = rows[2 * pair] + beat, *second = rows[2 * pair + 1] + beat;
        const bytes a = count == VECTOR_BEATS ? load_operand(first, 2) : load_beats(first, count);
        const bytes b = count == VECTOR_BEATS ? load_operand(second, 2) : load_beats(second, count);
        pos[pair] = MM(unpacklo_epi8)(a, b);
        neg[pair] = MM(unpackhi_epi8)(a, b);
    }
    if (!HAS_VNNI) return fields_of(pos[0], neg[0]);
    return fields_of(half_of_words(pos[0], pos[1], half), half_of_words(neg[0], neg[1], half));
}

TILE void add_to_lanes(int32_t *sums, bytes more) {
    store_bytes(sums, MM(add_epi32)(load_bytes(sums), more));
}

// A step reads two vectors' worth of this block, and asks for as much of the next.
TILE void prefetch_step(const tri_beat *const *rows, size_t beat, size_t half) {
    UNROLLED (size_t i = 0; i < 2 * WIDTH / TRI_CACHE_LINE; i++) {
        const size_t turn = sizeof(bytes) < TRI_CACHE_LINE ? beat / VECTOR_BEATS % 2 : i;
        prefetch((uintptr_t)(rows[2 * half + turn] + beat));
    }
}

TILE void add_vector(const row_block *block, const row_block *next, size_t beat, size_t count,
                     size_t half, int32_t *scratch) {
    int32_t *sums = scratch + beat * TRI_BEAT_COLS;
    bytes accumulators[8];
    UNROLLED (size_t bit = 0; bit < 8; bit++) accumulators[bit] = splat_byte(0);
    for (size_t i = 0; i < BLOCK_ROWS; i += DOT_ROWS) {
        prefetch_step(next->rows + i, beat, half);
        const fields w = interleave_rows(block->rows + i, beat, count, half);
        const bytes codes = splat_codes(block->codes + i);
        UNROLLED (size_t bit = 0; bit < 8; bit++) {
            const uint8_t place = place_shift(bit);
            const bytes all = shift_right(bit % 2 ? w.odd : w.even, (uint8_t)(bit / 2 * 2 - place));
            accumulators[bit] = dot(accumulators[bit], all & splat_byte(3 << place), codes);
        }
    }
    UNROLLED (size_t bit = 0; bit < 8; bit++) {
        if (HAS_VNNI) {
            add_to_lanes(sums + (8 * half + bit) * SUM_LANES, accumulators[bit]);
            continue;
        }
        UNROLLED (size_t h = 0; h < 2; h++)
            add_to_lanes(
                sums + (8 * h + bit) * SUM_LANES,
                MM(srai_epi32)(half_of_words(accumulators[bit], accumulators[bit], h), 16));
    }
}

TILE void add_block(const tri_transposed_task *task, const row_block *block,
                    const row_block *next) {
    const size_t beats = tri_row_beats(task->cols);
    size_t beat = 0;
    for (; beat + VECTOR_BEATS <= beats; beat += VECTOR_BEATS)
        UNROLLED (size_t half = 0; half < DOT_ROWS / 2; half++)
            add_vector(block, next, beat, VECTOR_BEATS, half, task->scratch);
    if (beat == beats) return;
    UNROLLED (size_t half = 0; half < DOT_ROWS / 2; half++)
        add_vector(block, next, beat, beats - beat, half, task->scratch);
}

// Transposes four by four 32-bit numbers, in each 128 bits of the vectors.
TILE void transpose_sums(bytes v[4]) {
    UNROLLED (size_t round = 0; round < 2; round++) {
        const bytes mixed[4] = {MM(unpacklo_epi32)(v[0], v[2]), MM(unpackhi_epi32)(v[0], v[2]),
                                MM(unpacklo_epi32)(v[1], v[3]), MM(unpackhi_epi32)(v[1], v[3])};
        UNROLLED (size_t i = 0; i < 4; i++) v[i] = mixed[i];
    }
}

// Adds one half's scratch to the sums, at its true scale and in the order of the columns.
TILE void add_in_order(const int32_t *scratch, bytes total_of_codes, int32_t *sums) {
    bytes by_bit[8], by_column[8];
    UNROLLED (size_t bit = 0; bit < 8; bit++)
        by_bit[bit] =
            MM(sub_epi32)(MM(srai_epi32)(load_bytes(scratch + bit * SUM_LANES), place_shift(bit)),
                          total_of_codes);
    transpose_sums(by_bit);
    transpose_sums(by_bit + 4);
    UNROLLED (size_t i = 0; i < 8; i++) by_column[i] = by_bit[i % 2 * 4 + i / 2];
    UNROLLED (size_t i = 0; i < 8; i += VECTOR_BEATS) {
        bytes by_beat[VECTOR_BEATS];
        transpose_lanes(by_column + i, by_beat);
        UNROLLED (size_t beat = 0; beat < VECTOR_BEATS; beat++)
            add_to_lanes(sums + beat * TRI_BEAT_COLS + 4 * i, by_beat[beat]);
    }
}

static void multiply_transposed(const tri_transposed_task *given) {
    const tri_transposed_task task = *given;
    if (task.row_count == 0) return;
    prefetch_rows(task.beats, task.cols, task.rows, tri_min(task.row_count, BLOCK_ROWS));
    const size_t cols = tri_round_up(task.cols, VECTOR_COLS);
    memset(task.scratch, 0, cols * sizeof *task.scratch);

    int32_t total_of_codes = 0;
    row_block blocks[2];
    fill_block(&task, 0, blocks);
    for (size_t first = 0, now = 0; first < task.row_count; first += BLOCK_ROWS, now ^= 1) {
        fill_block(&task, first + BLOCK_ROWS, &blocks[now ^ 1]);
        add_block(&task, &blocks[now], &blocks[now ^ 1]);
        for (size_t i = 0; i < BLOCK_ROWS; i++) total_of_codes += blocks[now].codes[i];
    }
    for (size_t col = 0; col < cols; col += VECTOR_COLS)
        UNROLLED (size_t half = 0; half < 2; half++)
            add_in_order(task.scratch + col + half * VECTOR_COLS / 2,
                         MM(set1_epi32)(total_of_codes), task.sums + col + 32 * half);
}

static const tri_sparse_kernels SPARSE = {multiply_listed, multiply_transposed};
