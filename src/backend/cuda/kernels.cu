// Exact products of ternary weights and int8 codes. This is also valid C, given CUDA's few
// intrinsics, which is how tests/cuda runs it without a GPU.
#include "backend/cuda/launch.h"
#include "format/w2a8_layout.h"

#ifdef __cplusplus
#define KERNEL extern "C" __global__
#else
#define KERNEL
#endif
#define HELPER static __device__ __forceinline__

// A thread's part of the work: every eighth piece of one row, for a few tokens.
typedef struct share {
    size_t row, first_token;
    unsigned first_piece, tokens;
    int sums[TRI_CUDA_BLOCK_TOKENS];
} share;

// Neighbouring blocks take the same rows for different tokens, while those rows are in the cache.
HELPER share take_share(tri_cuda_product p) {
    const unsigned groups = (p.tokens - 1) / TRI_CUDA_BLOCK_TOKENS + 1;
    const unsigned first_token = blockIdx.x % groups * TRI_CUDA_BLOCK_TOKENS;
    const share s = {(size_t)(blockIdx.x / groups) * TRI_CUDA_BLOCK_ROWS +
                         threadIdx.x / TRI_CUDA_ROW_THREADS,
                     first_token,
                     threadIdx.x % TRI_CUDA_ROW_THREADS,
                     p.tokens - first_token,
                     {0}};
    return s;
}

// Adds 16 columns, whose trits are one to a byte.
HELPER void accumulate(tri_cuda_product p, share *s, unsigned col, const unsigned trits[4]) {
#pragma unroll
    for (unsigned t = 0; t < TRI_CUDA_BLOCK_TOKENS; t++) {
        if (t >= s->tokens) break;
        const int4 codes = __ldg((const int4 *)(p.codes + (s->first_token + t) * p.stride + col));
        s->sums[t] = __dp4a((int)trits[0], codes.x, s->sums[t]);
        s->sums[t] = __dp4a((int)trits[1], codes.y, s->sums[t]);
        s->sums[t] = __dp4a((int)trits[2], codes.z, s->sums[t]);
        s->sums[t] = __dp4a((int)trits[3], codes.w, s->sums[t]);
    }
}

// Every thread of a warp must get here, also those past the last row.
HELPER void store_sums(tri_cuda_product p, const share *s) {
#pragma unroll
    for (unsigned t = 0; t < TRI_CUDA_BLOCK_TOKENS; t++) {
        if (t >= s->tokens) break;
        int sum = s->sums[t];
#pragma unroll
        for (int distance = TRI_CUDA_ROW_THREADS / 2; distance > 0; distance /= 2)
            sum += __shfl_xor_sync(0xFFFFFFFF, sum, distance);
        if (s->first_piece == 0 && s->row < p.rows)
            p.sums[(s->first_token + t) * p.rows + s->row] = sum;
    }
}

// The low four bits become the low bits of four bytes.
HELPER unsigned spread_nibble(unsigned bits) {
    return (bits & 15) * 0x00204081 & 0x01010101;
}

// The low 16 bits of two planes.
HELPER void accumulate_planes(tri_cuda_product p, share *s, unsigned col, unsigned pos,
                              unsigned neg) {
    unsigned trits[4];
#pragma unroll
    for (unsigned i = 0; i < 4; i++)
        trits[i] = spread_nibble(pos >> 4 * i) + spread_nibble(neg >> 4 * i) * 0xFF;
    accumulate(p, s, col, trits);
}

// Beats as they lie in a .trit file. Codes are read to the end of the last beat.
KERNEL void tri_multiply_beats(tri_cuda_product p) {
    share s = take_share(p);
    const unsigned beats = s.row < p.rows ? (p.cols + 63) / 64 : 0;
    for (unsigned b = s.first_piece; b < beats; b += TRI_CUDA_ROW_THREADS) {
        const int4 beat = __ldg((const int4 *)p.weights + s.row * beats + b);
        accumulate_planes(p, &s, 64 * b, (unsigned)beat.x, (unsigned)beat.z);
        accumulate_planes(p, &s, 64 * b + 16, (unsigned)beat.x >> 16, (unsigned)beat.z >> 16);
        accumulate_planes(p, &s, 64 * b + 32, (unsigned)beat.y, (unsigned)beat.w);
        accumulate_planes(p, &s, 64 * b + 48, (unsigned)beat.y >> 16, (unsigned)beat.w >> 16);
    }
    store_sums(p, &s);
}

// W2A8 tiles. Their rows fill every block.
KERNEL void tri_multiply_tiles(tri_cuda_product p) {
    share s = take_share(p);
    for (unsigned w = s.first_piece; w < p.cols / TRI_W2A8_WORD_COLS; w += TRI_CUDA_ROW_THREADS) {
        const unsigned word =
            ((const unsigned *)p.weights)[TRI_W2A8_WORD(s.row, (size_t)w, p.cols)];
        unsigned trits[4];
#pragma unroll
        for (unsigned i = 0; i < 4; i++) // subtracts 2 from each byte, with no borrow between them
            trits[i] = ((word >> 2 * i & 0x03030303) + 0x7E7E7E7E) ^ 0x80808080;
        accumulate(p, &s, w * TRI_W2A8_WORD_COLS, trits);
    }
    store_sums(p, &s);
}
