// A library that passes for NVIDIA's driver, and runs the kernels' own source on the host. It
// checks their arithmetic, indexing and use of the driver. It says nothing about nvcc's code, or
// speed.
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "backend/cuda/launch.h"

typedef struct stand_in_state {
    const char *failing; // the name of a driver function that is to fail, or NULL
    size_t uploaded_bytes;
    size_t held; // allocations, modules and contexts not yet given back
} stand_in_state;

extern stand_in_state stand_in;

typedef void stand_in_kernel(tri_cuda_product product);
stand_in_kernel tri_multiply_beats, tri_multiply_tiles;

// False when the threads of a warp do not all take part in the same shuffles.
bool stand_in_run(stand_in_kernel *kernel, unsigned blocks, unsigned threads,
                  tri_cuda_product product);
