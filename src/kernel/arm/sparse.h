// The products that read only listed rows. The hardware cannot guess those, so both kernels
// prefetch the lines that they will read.
#pragma once

#include "kernel/arm/ternary_single.h"
#include "kernel/sparse.h"

// Past the end of the list it repeats the last row.
TILE void find_rows(const tri_beat *beats, size_t cols, const uint32_t *list, size_t list_count,
                    size_t first, size_t count, const tri_beat **rows) {
    for (size_t i = 0; i < count; i++)
        rows[i] = beats + list[tri_min(first + i, list_count - 1)] * tri_row_beats(cols);
}

// ---- A sum for each listed row ----

static void multiply_listed(const tri_listed_task *task) {
    const size_t beats = tri_row_beats(task->cols), count = task->row_count;
    const size_t ahead = tri_round_up(tri_ceil_div(AHEAD, beats * TRI_BEAT_BYTES), SINGLE_ROWS);
    const int32_t offset = code_sum(task->arranged, task->cols);
    for (size_t first = 0; first < count; first += SINGLE_ROWS) {
        const tri_beat *rows[SINGLE_ROWS], *upcoming[SINGLE_ROWS];
        find_rows(task->beats, task->cols, task->rows, count, first, SINGLE_ROWS, rows);
        find_rows(task->beats, task->cols, task->rows, count, first + ahead, SINGLE_ROWS, upcoming);
        const int32x4_t sums = multiply_rows(rows, upcoming, beats, task->arranged);
        UNROLLED (size_t i = 0; i < SINGLE_ROWS; i++)
            task->sums[task->rows[tri_min(first + i, count - 1)]] = sums[i] - offset;
    }
}

// ---- A sum for each column ----
//
// A step's sums lie in the scratch as [bit][16]: lane j is column 8 * j + bit of its two beats.

enum { BLOCK_ROWS = 32 }; // between two visits to the scratch

// Every other field is masked where it lies, and so counts 4 times too much.
_Static_assert(BLOCK_ROWS * 2 * 4 * 128 <= -INT16_MIN, "a lane would wrap");

TILE uint8x16_t field_in_place(uint8x16x2_t fields, size_t bit) {
    const uint8x16_t all = fields.val[bit % 2];
    return vandq_u8(bit < 4 ? all : vshrq_n_u8(all, 4), vdupq_n_u8(bit & 2 ? 0x0C : 0x03));
}

typedef struct row_block {
    const tri_beat *rows[BLOCK_ROWS], *upcoming[BLOCK_ROWS];
    const int8_t *codes;
    size_t count;
} row_block;

TILE void add_block_step(const row_block *block, size_t beat, bool whole, int32_t *sums) {
    int16x8_t accumulators[8][STEP_BEATS] = {0};
    for (size_t i = 0; i < block->count; i++) {
        prefetch((uintptr_t)(block->upcoming[i] + beat));
        const uint8x16x2_t fields = load_step_fields(block->rows[i] + beat, whole);
        const int8x16_t code = vld1q_dup_s8(block->codes + i);
        UNROLLED (size_t bit = 0; bit < 8; bit++) {
            const int8x16_t w = vreinterpretq_s8_u8(field_in_place(fields, bit));
            accumulators[bit][0] =
                vmlal_s8(accumulators[bit][0], vget_low_s8(w), vget_low_s8(code));
            accumulators[bit][1] = vmlal_high_s8(accumulators[bit][1], w, code);
        }
    }
    UNROLLED (size_t bit = 0; bit < 8; bit++)
        UNROLLED (size_t b = 0; b < STEP_BEATS; b++) {
            int32_t *to = sums + 16 * bit + 8 * b;
            vst1q_s32(to, vaddw_s16(vld1q_s32(to), vget_low_s16(accumulators[bit][b])));
            vst1q_s32(to + 4, vaddw_high_s16(vld1q_s32(to + 4), accumulators[bit][b]));
        }
}

// Adds four lanes of four bits to the sums, at their true scale and in the order of the columns.
TILE void add_in_order(const int32_t *scratch, int32x4_t total_of_codes, int32_t *sums) {
    const int32x4x2_t even = vzipq_s32(vld1q_s32(scratch), vshrq_n_s32(vld1q_s32(scratch + 32), 2));
    const int32x4x2_t odd =
        vzipq_s32(vld1q_s32(scratch + 16), vshrq_n_s32(vld1q_s32(scratch + 48), 2));
    UNROLLED (size_t lane = 0; lane < 4; lane++) {
        const int32x4_t four = vzipq_s32(even.val[lane / 2], odd.val[lane / 2]).val[lane % 2];
        add_to_sums(sums + 8 * lane, vsubq_s32(four, total_of_codes), 4);
    }
}

static void multiply_transposed(const tri_transposed_task *task) {
    const size_t beats = tri_row_beats(task->cols), count = task->row_count;
    const size_t cols = tri_round_up(task->cols, STEP_COLS);
    memset(task->scratch, 0, cols * sizeof *task->scratch);
    for (size_t first = 0; first < count; first += BLOCK_ROWS) {
        row_block block;
        block.codes = task->codes + first;
        block.count = tri_min(count - first, BLOCK_ROWS);
        find_rows(task->beats, task->cols, task->rows, count, first, block.count, block.rows);
        find_rows(task->beats, task->cols, task->rows, count, first + BLOCK_ROWS, block.count,
                  block.upcoming);
        size_t beat = 0;
        for (; beat + STEP_BEATS <= beats; beat += STEP_BEATS)
            add_block_step(&block, beat, true, task->scratch + beat * TRI_BEAT_COLS);
        if (beat < beats) add_block_step(&block, beat, false, task->scratch + beat * TRI_BEAT_COLS);
    }

    int32_t total_of_codes = 0;
    for (size_t i = 0; i < count; i++) total_of_codes += task->codes[i];
    // A last beat on its own was loaded twice, and its double is left out here.
    for (size_t col = 0; col < beats * TRI_BEAT_COLS; col += 32) {
        const int32_t *lanes = task->scratch + col / STEP_COLS * STEP_COLS + col % STEP_COLS / 8;
        UNROLLED (size_t bit = 0; bit < 8; bit += 4)
            add_in_order(lanes + 16 * bit, vdupq_n_s32(total_of_codes), task->sums + col + bit);
    }
}

static const tri_sparse_kernels SPARSE = {multiply_listed, multiply_transposed};
