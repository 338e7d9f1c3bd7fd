// Dense products: a head, or DeltaNet's gates. A row's 16 partial sums lie in 16 / `each` threads.
#pragma once

#include "backend/cuda/kernels/common.cuh"

enum { WIDE = TRI_CUDA_WIDE_LOAD, DENSE_TOKENS = TRI_CUDA_DENSE_TOKENS };

// A thread loads this many weights before it uses the first.
enum { WIDE_BATCH = 4 * WIDE, NARROW_BATCH = 8 };

DEVICE void load_weights(const tri_cuda_dense *a, unsigned each, size_t row, unsigned col,
                         float weights[WIDE_BATCH]) {
    if (each == 1) {
        UNROLLED (unsigned i = 0; i < NARROW_BATCH; i++) {
            weights[i] = dense_at(&a->matrix, row + least(col + i * PARTIALS, a->cols - 1));
        }
        return;
    }
    const uint16_t *halves = (const uint16_t *)a->matrix.weights + row;
    UNROLLED (unsigned i = 0; i < WIDE_BATCH / WIDE; i++) {
        const uint4 v =
            load_constant((const uint4 *)(halves + least(col + i * PARTIALS, a->cols - WIDE)));
        const uint32_t pairs[] = {v.x, v.y, v.z, v.w};
        UNROLLED (unsigned j = 0; j < WIDE; j++) {
            weights[i * WIDE + j] = widen_half(pairs[j / 2] >> j % 2 * 16 & 0xFFFF, a->matrix.type);
        }
    }
}

DEVICE void add_round(unsigned each, const float *weights, const float *z, float *partial) {
    if (each == 1) {
        partial[0] = fmaf(weights[0], z[0], partial[0]);
        return;
    }
    const quad both[] = {((const quad *)z)[0], ((const quad *)z)[1]};
    UNROLLED (unsigned j = 0; j < WIDE; j++) {
        partial[j] = fmaf(weights[j], both[j / 4].v[j % 4], partial[j]);
    }
}

DEVICE float dense_total(unsigned each, const float *partial) {
    if (each == 1) return sum16_total(partial[0]);
    float p[WIDE];
    UNROLLED (unsigned j = 0; j < WIDE; j++) p[j] = partial[j] + shuffle_float(partial[j], 1);
    return ((p[0] + p[4]) + (p[2] + p[6])) + ((p[1] + p[5]) + (p[3] + p[7]));
}

// Neighbouring blocks take the same rows for different tokens, while those rows are in the cache.
DEVICE void multiply_dense(const tri_cuda_dense *a, unsigned each) {
    const unsigned lanes = PARTIALS / each, rounds = each == 1 ? NARROW_BATCH : WIDE_BATCH / WIDE;
    const unsigned token_tiles = ceil_div(a->tokens, DENSE_TOKENS);
    const unsigned first = blockIdx.x % token_tiles * DENSE_TOKENS, tokens = a->tokens - first;
    const unsigned slot = (blockIdx.x / token_tiles * blockDim.x + threadIdx.x) / lanes;
    const unsigned index = least(slot, a->matrix.rows - 1);
    const size_t row = (size_t)(a->listed ? a->listed[index] : index) * a->cols;
    const float *vectors = a->vectors + (size_t)first * a->cols;

    float partial[DENSE_TOKENS][WIDE] = {{0}};
    UNROLLED_BY (1, unsigned col = threadIdx.x % lanes * each; col < a->cols;
                 col += rounds * PARTIALS) {
        float weights[WIDE_BATCH];
        load_weights(a, each, row, col, weights);
        UNROLLED (unsigned t = 0; t < DENSE_TOKENS; t++) {
            if (t >= tokens) break;
            UNROLLED (unsigned i = 0; i < rounds; i++) {
                const unsigned at = col + i * PARTIALS;
                if (at < a->cols)
                    add_round(each, weights + i * each, vectors + t * a->cols + at, partial[t]);
            }
        }
    }
    UNROLLED (unsigned t = 0; t < DENSE_TOKENS; t++) {
        if (t >= tokens) break;
        const float y = dense_total(each, partial[t]);
        if (threadIdx.x % lanes > 0 || slot > index) continue;
        a->matrix.values[(size_t)(first + t) * a->matrix.rows + slot] = y;
        if (a->site.status && !is_finite(y)) report(&a->site, TRI_CUDA_LOGIT_NOT_FINITE);
    }
}

DEVICE void dense(const tri_cuda_dense *a) {
    multiply_dense(a, 1);
}

DEVICE void dense_wide(const tri_cuda_dense *a) {
    multiply_dense(a, WIDE);
}
