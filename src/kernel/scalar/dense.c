#include "kernel/scalar/scalar.h"

float tri_finish_dot(const void *row, tri_float_type type, const float *vector, size_t from,
                     size_t n, float partial[TRI_PARTIALS]) {
    for (size_t i = from; i < n; i++)
        partial[i % TRI_PARTIALS] =
            fmaf(tri_float_at(row, type, i), vector[i], partial[i % TRI_PARTIALS]);
    return tri_sum16_total(partial);
}

void tri_scalar_dense(const tri_dense_task *task) {
    const tri_dense *matrix = &task->matrix;
    for (size_t i = 0; i < task->row_count; i++) {
        const void *row = tri_dense_row(matrix, task->rows ? task->rows[i] : i);
        for (size_t v = 0; v < task->vector_count; v++) {
            float partial[TRI_PARTIALS] = {0};
            task->out[v * task->out_stride + i] = tri_finish_dot(
                row, matrix->type, task->vectors + v * matrix->cols, 0, matrix->cols, partial);
        }
    }
}
