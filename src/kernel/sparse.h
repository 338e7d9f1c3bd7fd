// Ternary products of one token that read only the listed rows of a matrix with one scale. They
// let decoding skip the zeros of a squared ReLU.
#pragma once

#include "kernel/kernel.h"

// sums[row] = the product of that row and the codes, for each listed row
typedef struct tri_listed_task {
    const tri_beat *beats;
    size_t cols;
    const uint32_t *rows;
    size_t row_count;
    const int8_t *arranged; // by the set's kernel for one token
    int32_t *sums;
} tri_listed_task;

// sums[col] += the sum over i of codes[i] * matrix[rows[i]][col]. On a transposed matrix, this is
// the original's product with the listed columns alone.
typedef struct tri_transposed_task {
    const tri_beat *beats;
    size_t cols;
    const uint32_t *rows;
    size_t row_count; // at most TRI_MAX_COLS
    const int8_t *codes;
    int32_t *sums;    // [tri_transposed_sums(cols)]; those past `cols` keep their values
    int32_t *scratch; // as many, aligned to a cache line
} tri_transposed_task;

static inline size_t tri_transposed_sums(size_t cols) {
    return tri_round_up(cols, (size_t)4 * TRI_BEAT_COLS);
}

struct tri_sparse_kernels {
    void (*listed)(const tri_listed_task *task);
    void (*transposed)(const tri_transposed_task *task);
};

extern const tri_sparse_kernels tri_scalar_sparse;
