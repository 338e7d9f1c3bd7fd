// The one file that nvcc compiles: the instructions that the kernels use, and their entry points.
// The kernels themselves are also valid C, which is how tests/cuda runs them without a GPU.
#include <math.h>
#include <stdint.h>

#define DEVICE static __device__ __forceinline__
#define PRAGMA(text) _Pragma(#text)
#define UNROLLED(...) PRAGMA(unroll) for (__VA_ARGS__)
#define UNROLLED_BY(count, ...) PRAGMA(unroll count) for (__VA_ARGS__)
#define ALIGNED __align__(16)
#define ALL_LANES 0xFFFFFFFF

extern __shared__ ALIGNED char shared_bytes[];

DEVICE char *shared_memory() {
    return shared_bytes;
}

DEVICE void barrier() {
    __syncthreads();
}

// Every thread of the warp takes part.
DEVICE uint32_t shuffle_xor(uint32_t value, unsigned distance) {
    return __shfl_xor_sync(ALL_LANES, value, (int)distance);
}

DEVICE void atomic_min(uint32_t *word, uint32_t value) {
    atomicMin(word, value);
}

// For memory that the kernel does not write.
DEVICE uint4 load_constant(const uint4 *address) {
    return __ldg(address);
}

// For memory that is read once, and so should be the first to leave the caches.
DEVICE uint4 load_once(const uint4 *address) {
    return __ldcs(address);
}

DEVICE float widen_f16(uint16_t half) {
    float value;
    asm("cvt.f32.f16 %0, %1;" : "=f"(value) : "h"(half));
    return value;
}

DEVICE uint16_t narrow_f16(float value) {
    uint16_t half;
    asm("cvt.rn.f16.f32 %0, %1;" : "=h"(half) : "f"(value));
    return half;
}

// Signed bytes, both.
DEVICE int dot4(uint32_t a, uint32_t b, int sum) {
    return __dp4a((int)a, (int)b, sum);
}

DEVICE void mma_m8n8k16(int *c0, int *c1, uint32_t a, uint32_t b) {
    asm volatile("mma.sync.aligned.m8n8k16.row.col.s32.s8.s8.s32 {%0, %1}, {%2}, {%3}, {%0, %1};"
                 : "+r"(*c0), "+r"(*c1)
                 : "r"(a), "r"(b));
}

#define HAS_M16N8K32 (__CUDA_ARCH__ >= 800)

DEVICE void mma_m16n8k32(int c[4], uint32_t a0, uint32_t a1, uint32_t a2, uint32_t a3, uint32_t b0,
                         uint32_t b1) {
#if HAS_M16N8K32
    asm volatile("mma.sync.aligned.m16n8k32.row.col.s32.s8.s8.s32 "
                 "{%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"
                 : "+r"(c[0]), "+r"(c[1]), "+r"(c[2]), "+r"(c[3])
                 : "r"(a0), "r"(a1), "r"(a2), "r"(a3), "r"(b0), "r"(b1));
#endif
}

#include "backend/cuda/kernels/kernels.cuh"

// Asking for only one block at a time keeps ptxas from spilling registers to fit more.
#define ENTRY(NAME, name, arguments, threads)                    \
    extern "C" __global__ void __launch_bounds__(threads, 1)     \
        tri_kernel_##name(const __grid_constant__ arguments a) { \
        name(&a);                                                \
    }
TRI_CUDA_KERNELS(ENTRY)
