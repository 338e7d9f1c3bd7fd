// A launch of a kernel, as plain bytes that can be kept and compared.
#pragma once

#include "backend/cuda/kernels/arguments.h"
#include "tritium.h"

#define TRI_CUDA_ENUMERATE(NAME, name, arguments, threads) TRI_CUDA_##NAME,
typedef enum tri_cuda_kernel {
    TRI_CUDA_KERNELS(TRI_CUDA_ENUMERATE) TRI_CUDA_KERNEL_COUNT
} tri_cuda_kernel;

typedef struct tri_cuda_grid {
    size_t x, y, z; // blocks
    size_t threads;
    size_t shared; // bytes for each block
} tri_cuda_grid;

enum { TRI_CUDA_ARGUMENT_WORDS = 28 };

typedef struct tri_cuda_launch {
    size_t kernel;
    tri_cuda_grid grid;
    uint64_t argument[TRI_CUDA_ARGUMENT_WORDS]; // zeros after its end
} tri_cuda_launch;

// `argument` has the type that TRI_CUDA_KERNELS gives.
tri_cuda_launch tri_cuda_launch_of(tri_cuda_kernel kernel, tri_cuda_grid grid,
                                   const void *argument);

// These choose the kernel and its grid.
tri_cuda_launch tri_cuda_ternary_launch(const tri_cuda_ternary *product);
tri_cuda_launch tri_cuda_dense_launch(const tri_cuda_dense *product);

// Refuses a shape that the kernel cannot take. `name` is for messages.
tritium_status tri_cuda_w2a8_launch(const char *name, const tri_cuda_w2a8 *product,
                                    tri_cuda_launch *launch, tritium_error *error);
