// The ternary product for a few tokens, reading the beats in place.
//
// A step takes two beats. Their planes become two vectors of 2-bit fields that hold w + 1, one for
// the even bits of each byte and one for the odd. The codes are arranged to match, and
// sum((w + 1) * x) - sum(x) is the result.
//
// The including file supplies the multiplication:
//   field_sums        one row's accumulators; all zero is empty
//   FIELD_STEPS       the steps that they can hold
//   add_fields        adds the four fields of each byte, lowest first, times x[0] to x[3]
//   add_field_sums    widens them into a running total
#pragma once

#include "kernel/arm/arm.h"

enum { SINGLE_ROWS = 4, STEP_BEATS = 2, STEP_COLS = STEP_BEATS * TRI_BEAT_COLS };

// Row by row, the kernel is at four places in a block that is contiguous as a whole.
TILE void add_step(field_sums sums[SINGLE_ROWS], const tri_beat *const rows[SINGLE_ROWS],
                   size_t beat, const int8_t *arranged, bool whole) {
    const uint8x16_t even_bits = vdupq_n_u8(0x55), odd_bits = vdupq_n_u8(0xAA);
    int8x16_t even_codes[4], odd_codes[4];
    UNROLLED (size_t field = 0; field < 4; field++) {
        even_codes[field] = vld1q_s8(arranged + beat * TRI_BEAT_COLS + 32 * field);
        odd_codes[field] = vld1q_s8(arranged + beat * TRI_BEAT_COLS + 32 * field + 16);
    }
    UNROLLED (size_t row = 0; row < SINGLE_ROWS; row++) {
        const uint64_t *words = &rows[row][beat].pos;
        const uint64x2x2_t planes = whole ? vld2q_u64(words) : vld2q_dup_u64(words);
        const uint8x16_t pos = vreinterpretq_u8_u64(planes.val[0]);
        const uint8x16_t neg = vreinterpretq_u8_u64(planes.val[1]);
        add_fields(&sums[row], vaddq_u8(vandq_u8(even_bits, pos), vbicq_u8(even_bits, neg)),
                   even_codes);
        add_fields(&sums[row], vhaddq_u8(vandq_u8(odd_bits, pos), vbicq_u8(odd_bits, neg)),
                   odd_codes);
    }
}

// A last beat on its own is loaded twice, and its double meets zero codes.
static int32x4_t multiply_rows(const tri_beat *const rows[SINGLE_ROWS], size_t beats,
                               const int8_t *arranged) {
    int32x4_t totals[SINGLE_ROWS] = {0};
    for (size_t beat = 0; beat < beats;) {
        const size_t end = tri_min(beats, beat + FIELD_STEPS * STEP_BEATS);
        field_sums sums[SINGLE_ROWS] = {0};
        for (; beat + STEP_BEATS <= end; beat += STEP_BEATS) {
            prefetch((uintptr_t)rows[0] + AHEAD + beat * TRI_CACHE_LINE);
            prefetch((uintptr_t)rows[0] + AHEAD + (beat + 1) * TRI_CACHE_LINE);
            add_step(sums, rows, beat, arranged, true);
        }
        if (beat < end) add_step(sums, rows, beat++, arranged, false);
        UNROLLED (size_t row = 0; row < SINGLE_ROWS; row++)
            totals[row] = add_field_sums(totals[row], sums[row]);
    }
    return total_each(totals);
}

static void multiply_single(const tri_ternary_task *task) {
    const size_t beats = tri_row_beats(task->cols), stride = tri_arranged_bytes(task->cols);
    for (size_t first = 0; first < task->rows; first += SINGLE_ROWS) {
        const size_t count = tri_min(SINGLE_ROWS, task->rows - first);
        const tri_beat *rows[SINGLE_ROWS];
        UNROLLED (size_t row = 0; row < SINGLE_ROWS; row++)
            rows[row] = task->beats + (first + tri_min(row, count - 1)) * beats;
        for (size_t token = 0; token < task->tokens; token++) {
            const int8_t *arranged = task->arranged + token * stride;
            const int32x4_t offset = vdupq_n_s32(code_sum(arranged, task->cols));
            store_sums(task->sums + token * task->out_stride + first,
                       vsubq_s32(multiply_rows(rows, beats, arranged), offset), count);
        }
    }
}

static const tri_ternary_kernel SINGLE = {tri_arm_arrange_single, multiply_single,
                                          .row_tile = SINGLE_ROWS, .token_tile = 1};
