// What the host and the kernels agree on.
#pragma once

#include <stdint.h>

enum {
    TRI_CUDA_ROW_THREADS = 8, // neighbours in a warp that share a row, so that their loads coalesce
    TRI_CUDA_BLOCK_ROWS = 16,
    TRI_CUDA_BLOCK_TOKENS = 4, // each weight is decoded once for this many tokens
    TRI_CUDA_BLOCK_THREADS = TRI_CUDA_ROW_THREADS * TRI_CUDA_BLOCK_ROWS,
    TRI_CUDA_ALIGNMENT = 16, // of weights, and of each token's codes
};

// A kernel's one argument. The addresses are the device's.
typedef struct tri_cuda_product {
    const void *weights;
    const int8_t *codes; // [tokens][stride]
    int32_t *sums;       // [tokens][rows]
    uint32_t rows, cols, tokens, stride;
} tri_cuda_product;
