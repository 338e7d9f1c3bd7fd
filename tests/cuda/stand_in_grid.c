// The thread grid and the intrinsics. A warp's threads run one after another, so a shuffle returns
// what its partner offered in the previous pass, and the warp is rerun until no offer changes. That
// is exact for kernels that never read what they write, nor branch on a shuffled value.
#include <string.h>

#include "stand_in.h"

enum { WARP = 32, MAX_SHUFFLES = 32 };

typedef struct offers {
    int values[WARP][MAX_SHUFFLES];
    unsigned counts[WARP];
} offers;

static _Thread_local offers previous, current;
static _Thread_local bool misused;

static _Thread_local struct { unsigned x; } blockIdx, threadIdx;

typedef struct int4 {
    _Alignas(16) int x;
    int y, z, w;
} int4;

static int4 load(const int4 *address) {
    int4 value;
    misused |= (uintptr_t)address % sizeof value != 0;
    memcpy(&value, (const char *)address, sizeof value);
    return value;
}

static int dp4a(int a, int b, int sum) {
    for (int shift = 0; shift < 32; shift += 8) sum += (int8_t)(a >> shift) * (int8_t)(b >> shift);
    return sum;
}

static int shuffle_xor(unsigned mask, int value, int distance) {
    const unsigned lane = threadIdx.x % WARP;
    misused |= mask != 0xFFFFFFFF || current.counts[lane] == MAX_SHUFFLES;
    if (misused) return 0;
    const unsigned turn = current.counts[lane]++;
    current.values[lane][turn] = value;
    return previous.values[(lane ^ (unsigned)distance) % WARP][turn];
}

// NOLINTBEGIN(bugprone-reserved-identifier, bugprone-suspicious-include): CUDA's names, and its
// source
#define __device__
#define __forceinline__ inline
#define __ldg load
#define __dp4a dp4a
#define __shfl_xor_sync shuffle_xor
#include "backend/cuda/kernels.cu"
// NOLINTEND(bugprone-reserved-identifier, bugprone-suspicious-include)

static bool run_warp(stand_in_kernel *kernel, unsigned first_thread, tri_cuda_product product) {
    memset(&current, 0, sizeof current);
    for (unsigned pass = 0; pass <= MAX_SHUFFLES + 1; pass++) {
        previous = current;
        memset(current.counts, 0, sizeof current.counts);
        for (unsigned lane = 0; lane < WARP; lane++) {
            threadIdx.x = first_thread + lane;
            kernel(product);
            if (misused || current.counts[lane] != current.counts[0]) return false;
        }
        if (memcmp(&previous, &current, sizeof current) == 0) return true;
    }
    return false;
}

bool stand_in_run(stand_in_kernel *kernel, unsigned blocks, unsigned threads,
                  tri_cuda_product product) {
    misused = threads % WARP != 0;
    for (blockIdx.x = 0; blockIdx.x < blocks; blockIdx.x++)
        for (unsigned first = 0; first < threads; first += WARP)
            if (!run_warp(kernel, first, product)) return false;
    return true;
}
