#include "kernel/scalar/scalar.h"

static void arrange(const int8_t *codes, size_t cols, int8_t *arranged) {
    memcpy(arranged, codes, tri_round_up(cols, TRI_BEAT_COLS));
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

static void multiply(const tri_ternary_task *task) {
    const size_t beats = tri_row_beats(task->cols);
    for (size_t row = 0; row < task->rows; row++)
        for (size_t token = 0; token < task->tokens; token++)
            task->sums[token * task->sums_stride + row] =
                row_sum(task->beats + row * beats, beats,
                        task->arranged + token * tri_arranged_bytes(task->cols));
}

const tri_ternary_kernel tri_scalar_ternary = {arrange, multiply, .row_tile = 1};
