// Exact products of int8 codes with W2A8 tiles. A thread takes every eighth word of one row, for a
// few tokens.
#pragma once

#include "backend/cuda/kernels/common.cuh"
#include "format/w2a8_layout.h"

// Subtracts 2 from each of four 2-bit codes, with no borrow between their bytes.
DEVICE uint32_t w2a8_trits(uint32_t word) {
    return ((word & 0x03030303) + 0x7E7E7E7E) ^ 0x80808080;
}

// The rows fill every block. Neighbouring blocks take the same rows for different tokens.
DEVICE void w2a8(const tri_cuda_w2a8 *a) {
    const unsigned lanes = TRI_CUDA_W2A8_ROW_THREADS;
    const unsigned token_tiles = ceil_div(a->tokens, TRI_CUDA_W2A8_TOKENS);
    const size_t first = blockIdx.x % token_tiles * TRI_CUDA_W2A8_TOKENS;
    const size_t row =
        (size_t)(blockIdx.x / token_tiles) * TRI_CUDA_W2A8_ROWS + threadIdx.x / lanes;
    int sums[TRI_CUDA_W2A8_TOKENS] = {0};
    for (size_t w = threadIdx.x % lanes; w < a->cols / TRI_W2A8_WORD_COLS; w += lanes) {
        const uint32_t word = ((const uint32_t *)a->tiles)[TRI_W2A8_WORD(row, w, a->cols)];
        UNROLLED (unsigned t = 0; t < TRI_CUDA_W2A8_TOKENS; t++) {
            if (first + t >= a->tokens) break;
            const uint4 codes =
                load_constant((const uint4 *)(a->codes + (first + t) * a->stride) + w);
            sums[t] = dot4(w2a8_trits(word), codes.x, sums[t]);
            sums[t] = dot4(w2a8_trits(word >> 2), codes.y, sums[t]);
            sums[t] = dot4(w2a8_trits(word >> 4), codes.z, sums[t]);
            sums[t] = dot4(w2a8_trits(word >> 6), codes.w, sums[t]);
        }
    }
    UNROLLED (unsigned t = 0; t < TRI_CUDA_W2A8_TOKENS; t++) {
        if (first + t >= a->tokens) break;
        uint32_t sum = (uint32_t)sums[t];
        UNROLLED (unsigned distance = lanes / 2; distance > 0; distance /= 2) {
            sum += shuffle_xor(sum, distance);
        }
        if (threadIdx.x % lanes == 0) a->sums[(first + t) * a->rows + row] = (int32_t)sum;
    }
}
