// The product with group scales for one token. It takes the steps of ternary_single.h, and adds
// across each row's lanes after every step. That is fewer instructions than putting rows in the
// lanes, unless several tokens share the transposition.
//
// A step is one group of 128 columns or two of 64. The including file supplies:
//   step_sums         one row's accumulators for a step; all zero is empty
//   add_step_fields   as add_fields, keeping the step's groups apart
//   add_group_sums    adds one group's sums to a total, which has a lane for each of four rows
#pragma once

#include "kernel/arm/ternary_single.h"

// The operands of four rows and one token.
typedef struct grouped_rows {
    const tri_beat *rows[SINGLE_ROWS];
    const uint16_t *scales;
    const int8_t *codes, *terms;
} grouped_rows;

// Unless `whole`, the step is one beat, which is loaded twice.
TILE float32x4_t join_step(float32x4_t values, const grouped_rows *in, size_t step,
                           size_t step_groups, bool whole) {
    const step_codes codes = load_step_codes(in->codes, step * STEP_BEATS);
    step_sums sums[SINGLE_ROWS] = {0};
    UNROLLED (size_t row = 0; row < SINGLE_ROWS; row++) {
        const uint8x16x2_t fields = load_step_fields(in->rows[row] + step * STEP_BEATS, whole);
        UNROLLED (size_t parity = 0; parity < 2; parity++)
            add_step_fields(&sums[row], step_groups, fields.val[parity], codes.by_parity[parity]);
    }
    UNROLLED (size_t g = 0; g < step_groups; g++) {
        if (g > 0 && !whole) continue;
        const size_t index = step * step_groups + g;
        const group_terms group = load_terms(in->terms + index * sizeof group);
        const int32x4_t total = add_group_sums(vdupq_n_s32(group.minus_sum), sums, step_groups, g);
        values = join_group(values, total, group.scale,
                            load_scales(in->scales + index * TRI_SCALE_ROWS));
    }
    return values;
}

TILE float32x4_t join_steps(const grouped_rows *in, size_t beats, size_t step_groups) {
    float32x4_t values = vdupq_n_f32(0);
    for (size_t step = 0; step < beats / STEP_BEATS; step++) {
        prefetch_step(in->rows[0], step * STEP_BEATS);
        values = join_step(values, in, step, step_groups, true);
    }
    if (step_groups > 1 && beats % STEP_BEATS)
        values = join_step(values, in, beats / STEP_BEATS, step_groups, false);
    return values;
}

static void multiply_grouped_single(const tri_ternary_task *task) {
    const size_t beats = tri_row_beats(task->cols), stride = tri_arranged_bytes(task->cols);
    const size_t groups = tri_row_groups(task->cols, task->group);
    for (size_t first = 0; first < task->rows; first += SINGLE_ROWS) {
        grouped_rows in = {.scales = task->scales + tri_scale_index(groups, first, 0)};
        UNROLLED (size_t row = 0; row < SINGLE_ROWS; row++)
            in.rows[row] = task->beats + tri_min(first + row, task->rows - 1) * beats;
        for (size_t token = 0; token < task->tokens; token++) {
            in.codes = task->arranged + token * stride;
            in.terms = in.codes + group_terms_offset(task->cols);
            store_values(task, token, first,
                         task->group == STEP_COLS ? join_steps(&in, beats, 1)
                                                  : join_steps(&in, beats, 2));
        }
    }
}

static const tri_ternary_kernel GROUPED_SINGLE = {tri_arm_arrange_grouped_single,
                                                  multiply_grouped_single,
                                                  .row_tile = TRI_SCALE_ROWS, .token_tile = 1};
