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

typedef struct step_codes {
    int8x16_t by_parity[2][4];
} step_codes;

TILE step_codes load_step_codes(const int8_t *arranged, size_t beat) {
    step_codes codes;
    UNROLLED (size_t bit = 0; bit < 8; bit++)
        codes.by_parity[bit % 2][bit / 2] = vld1q_s8(arranged + beat * TRI_BEAT_COLS + 16 * bit);
    return codes;
}

// The even fields and the odd, of two beats or of one twice.
TILE uint8x16x2_t load_step_fields(const tri_beat *beats, bool whole) {
    const uint64x2x2_t planes = whole ? vld2q_u64(&beats->pos) : vld2q_dup_u64(&beats->pos);
    const uint8x16_t pos = vreinterpretq_u8_u64(planes.val[0]);
    const uint8x16_t neg = vreinterpretq_u8_u64(planes.val[1]);
    return (uint8x16x2_t){{fields_of(pos, neg, 0), fields_of(pos, neg, 1)}};
}

// The kernel reads four rows at once, of a block that is contiguous in memory.
TILE void prefetch_step(const tri_beat *block, size_t beat) {
    prefetch((uintptr_t)block + AHEAD + beat * TRI_CACHE_LINE);
    prefetch((uintptr_t)block + AHEAD + (beat + 1) * TRI_CACHE_LINE);
}

// A line lasts two steps, so the steps take two of the four rows in turn.
TILE void prefetch_listed(const tri_beat *const rows[SINGLE_ROWS], size_t beat) {
    UNROLLED (size_t i = 0; i < 2; i++) prefetch((uintptr_t)(rows[(beat & 2) + i] + beat));
}

TILE void add_step(field_sums sums[SINGLE_ROWS], const tri_beat *const rows[SINGLE_ROWS],
                   size_t beat, const int8_t *arranged, bool whole) {
    const step_codes codes = load_step_codes(arranged, beat);
    UNROLLED (size_t row = 0; row < SINGLE_ROWS; row++) {
        const uint8x16x2_t fields = load_step_fields(&rows[row][beat], whole);
        UNROLLED (size_t parity = 0; parity < 2; parity++)
            add_fields(&sums[row], fields.val[parity], codes.by_parity[parity]);
    }
}

// A last beat on its own is loaded twice, and its double meets zero codes. `upcoming` has the rows
// to prefetch, or is NULL for those that follow in memory.
TILE int32x4_t multiply_rows(const tri_beat *const rows[SINGLE_ROWS],
                             const tri_beat *const *upcoming, size_t beats,
                             const int8_t *arranged) {
    int32x4_t totals[SINGLE_ROWS] = {0};
    for (size_t beat = 0; beat < beats;) {
        const size_t end = tri_min(beats, beat + FIELD_STEPS * STEP_BEATS);
        field_sums sums[SINGLE_ROWS] = {0};
        for (; beat + STEP_BEATS <= end; beat += STEP_BEATS) {
            if (upcoming)
                prefetch_listed(upcoming, beat);
            else
                prefetch_step(rows[0], beat);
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
                       vsubq_s32(multiply_rows(rows, NULL, beats, arranged), offset), count);
        }
    }
}

static const tri_ternary_kernel SINGLE = {tri_arm_arrange_single, multiply_single,
                                          .row_tile = SINGLE_ROWS, .token_tile = 1};
