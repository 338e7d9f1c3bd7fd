#include "kernel/scalar/scalar.h"

void tri_append_code_scales(const tri_arrange_task *task) {
    if (!task->group) return;
    memcpy(task->arranged + tri_round_up(task->cols, TRI_BEAT_COLS), task->scales,
           tri_row_groups(task->cols, task->group) * sizeof *task->scales);
}

static void arrange(const tri_arrange_task *task) {
    memcpy(task->arranged, task->codes, tri_round_up(task->cols, TRI_BEAT_COLS));
    tri_append_code_scales(task);
}

// The sum of the codes that a plane selects.
static int32_t select_sum(uint64_t plane, const int8_t *codes) {
    int32_t sum = 0;
    for (; plane; plane &= plane - 1) sum += codes[__builtin_ctzll(plane)];
    return sum;
}

static int32_t row_sum(const tri_beat *row, size_t beats, const int8_t *codes) {
    int32_t sum = 0;
    for (size_t b = 0; b < beats; b++, codes += TRI_BEAT_COLS)
        sum += select_sum(row[b].pos, codes) - select_sum(row[b].neg, codes);
    return sum;
}

static float grouped_row(const tri_ternary_task *task, size_t row, const int8_t *arranged,
                         tri_beats_sum_fn *sum_of) {
    const size_t beats = tri_row_beats(task->cols);
    const size_t groups = tri_row_groups(task->cols, task->group);
    const size_t group_beats = task->group / TRI_BEAT_COLS;
    float y = 0;
    for (size_t g = 0; g < groups; g++) {
        const int32_t sum = sum_of(task->beats + row * beats + g * group_beats, group_beats,
                                   arranged + g * task->group);
        const float code_scale = tri_float_at(arranged + beats * TRI_BEAT_COLS, TRI_F32, g);
        const float weight_scale = tri_f16_widen(task->scales[tri_scale_index(groups, row, g)]);
        y = fmaf((float)sum, code_scale * weight_scale, y);
    }
    return y;
}

void tri_multiply_by_rows(const tri_ternary_task *task, tri_beats_sum_fn *sum_of) {
    const size_t beats = tri_row_beats(task->cols);
    for (size_t row = 0; row < task->rows; row++) {
        for (size_t token = 0; token < task->tokens; token++) {
            const int8_t *arranged = task->arranged + token * tri_arranged_bytes(task->cols);
            const size_t at = token * task->out_stride + row;
            if (task->group) {
                const float y = grouped_row(task, row, arranged, sum_of);
                task->values[at] = task->add ? task->values[at] + y : y;
            } else {
                task->sums[at] = sum_of(task->beats + row * beats, beats, arranged);
            }
        }
    }
}

static void multiply(const tri_ternary_task *task) {
    tri_multiply_by_rows(task, row_sum);
}

const tri_ternary_kernel tri_scalar_ternary = {arrange, multiply, .row_tile = 1, .token_tile = 1};
const tri_ternary_kernel tri_scalar_grouped = {arrange, multiply, .row_tile = TRI_SCALE_ROWS,
                                               .token_tile = 1};
