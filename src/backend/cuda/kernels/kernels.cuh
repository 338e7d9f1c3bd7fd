// All the kernels, for a file that has defined the instructions that kernels.cu defines.
#pragma once

#include "backend/cuda/kernels/attention.cuh"
#include "backend/cuda/kernels/delta.cuh"
#include "backend/cuda/kernels/dense.cuh"
#include "backend/cuda/kernels/rope.cuh"
#include "backend/cuda/kernels/rows.cuh"
#include "backend/cuda/kernels/ternary.cuh"
#include "backend/cuda/kernels/w2a8.cuh"

// Only reads, for the roofline. The loads are kept by a store that hardly ever happens.
DEVICE void stream(const tri_cuda_stream *a) {
    const uint64_t first = (uint64_t)blockIdx.x * TRI_CUDA_STREAM_LOADS * blockDim.x + threadIdx.x;
    uint32_t mixed = 0;
    UNROLLED (unsigned i = 0; i < TRI_CUDA_STREAM_LOADS; i++) {
        const uint64_t at = first + i * blockDim.x;
        const uint4 v = load_constant((const uint4 *)a->bytes + (at < a->loads ? at : 0));
        mixed ^= v.x ^ v.y ^ v.z ^ v.w;
    }
    if (mixed == 0x7A17F00D) atomic_min(a->sink, mixed);
}
