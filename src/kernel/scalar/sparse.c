#include "kernel/sparse.h"

#include "kernel/scalar/scalar.h"

static void multiply_listed(const tri_listed_task *task) {
    for (const uint32_t *row = task->rows; row < task->rows + task->row_count; row++)
        tri_scalar_ternary.multiply(
            &(tri_ternary_task){.beats = task->beats + *row * tri_row_beats(task->cols),
                                .rows = 1,
                                .cols = task->cols,
                                .arranged = task->arranged,
                                .tokens = 1,
                                .sums = task->sums + *row});
}

// Adds the code to the sums that a plane selects.
static void add_selected(uint64_t plane, int32_t code, int32_t *sums) {
    for (; plane; plane &= plane - 1) sums[__builtin_ctzll(plane)] += code;
}

static void multiply_transposed(const tri_transposed_task *task) {
    const size_t beats = tri_row_beats(task->cols);
    for (size_t i = 0; i < task->row_count; i++) {
        const tri_beat *row = task->beats + task->rows[i] * beats;
        for (size_t b = 0; b < beats; b++) {
            add_selected(row[b].pos, task->codes[i], task->sums + b * TRI_BEAT_COLS);
            add_selected(row[b].neg, -task->codes[i], task->sums + b * TRI_BEAT_COLS);
        }
    }
}

const tri_sparse_kernels tri_scalar_sparse = {multiply_listed, multiply_transposed};
