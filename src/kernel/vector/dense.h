// Dense products, in tiles of rows by vectors.
#pragma once

#include "kernel/vector/floats.h"

enum { SINGLE_ROWS = 4, MOST_DENSE_ROWS = 4 };
_Static_assert(+DENSE_ROWS <= +MOST_DENSE_ROWS, "a tile has room for its rows");

// Past the end it repeats the last row, whose result is then dropped.
TILE const void *dense_row(const tri_dense_task *task, size_t i) {
    i = tri_min(i, task->row_count - 1);
    return tri_dense_row(&task->matrix, task->rows ? task->rows[i] : i);
}

TILE void dense_tile(const tri_dense_task *task, tri_float_type type, size_t first_row, size_t rows,
                     size_t first_vector, size_t vectors) {
    const size_t cols = task->matrix.cols;
    const float *x = task->vectors + first_vector * cols;
    const void *row[MOST_DENSE_ROWS];
    uintptr_t upcoming[MOST_DENSE_ROWS];
    UNROLLED (size_t r = 0; r < rows; r++) {
        row[r] = dense_row(task, first_row + r);
        upcoming[r] = task->rows ? (uintptr_t)dense_row(task, first_row + rows + r)
                                 : (uintptr_t)row[r] + rows * cols * tri_float_size(type);
    }

    floats sums[MOST_DENSE_ROWS][DENSE_VECTORS][PARTS];
    UNROLLED (size_t r = 0; r < rows; r++)
        UNROLLED (size_t v = 0; v < vectors; v++)
            UNROLLED (size_t p = 0; p < PARTS; p++) sums[r][v][p] = splat(0);

    size_t i = 0;
    for (; i + TRI_PARTIALS <= cols; i += TRI_PARTIALS) {
        UNROLLED (size_t r = 0; r < rows; r++) {
            if (first_vector == 0) prefetch_far(upcoming[r] + i * tri_float_size(type));
            UNROLLED (size_t p = 0; p < PARTS; p++) {
                const floats w = load_as(type, row[r], i + p * LANES);
                UNROLLED (size_t v = 0; v < vectors; v++)
                    sums[r][v][p] = fused(w, load(x + v * cols + i + p * LANES), sums[r][v][p]);
            }
        }
    }

    float *out = task->out + first_vector * task->out_stride + first_row;
    if (i == cols && first_row + rows <= task->row_count) {
        UNROLLED (size_t r = 0; r < rows; r++)
            UNROLLED (size_t v = 0; v < vectors; v++)
                out[v * task->out_stride + r] = sum16_total(sums[r][v]);
        return;
    }
    float partials[MOST_DENSE_ROWS][DENSE_VECTORS][TRI_PARTIALS];
    UNROLLED (size_t r = 0; r < rows; r++)
        UNROLLED (size_t v = 0; v < vectors; v++) store_partials(partials[r][v], sums[r][v]);
    for (size_t r = 0; r < rows && first_row + r < task->row_count; r++)
        for (size_t v = 0; v < vectors; v++)
            out[v * task->out_stride + r] =
                tri_finish_dot(row[r], type, x + v * cols, i, cols, partials[r][v]);
}

TILE void dense_as(const tri_dense_task *task, tri_float_type type) {
    size_t v = 0;
    for (; v + DENSE_VECTORS <= task->vector_count; v += DENSE_VECTORS)
        for (size_t row = 0; row < task->row_count; row += DENSE_ROWS)
            dense_tile(task, type, row, DENSE_ROWS, v, DENSE_VECTORS);
    for (; v < task->vector_count; v++)
        for (size_t row = 0; row < task->row_count; row += SINGLE_ROWS)
            dense_tile(task, type, row, SINGLE_ROWS, v, 1);
}

TILE void vector_dense(const tri_dense_task *task) {
    switch (task->matrix.type) {
    case TRI_F32: dense_as(task, TRI_F32); break;
    case TRI_BF16: dense_as(task, TRI_BF16); break;
    case TRI_F16: dense_as(task, TRI_F16); break;
    }
}
