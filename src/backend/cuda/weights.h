// The model's weights on the device: the bytes of the file, uploaded once into one allocation.
#pragma once

#include "backend/backend.h"
#include "backend/cuda/device.h"

// Start from {0}.
typedef struct tri_cuda_weights {
    char *memory;
    size_t size;
    struct tri_cuda_resident *residents;
    size_t count;
} tri_cuda_weights;

// Free `weights` even after a failure.
tritium_status tri_cuda_weights_upload(tri_cuda_weights *weights, tri_cuda_device *device,
                                       const tri_weight_array *arrays, size_t count,
                                       tritium_error *error);
void tri_cuda_weights_free(tri_cuda_weights *weights, tri_cuda_device *device);

// The copy of the array that begins at `original`; NULL if there is none.
const void *tri_cuda_weights_find(const tri_cuda_weights *weights, const void *original);

// Times an unbroken read of them all.
tritium_status tri_cuda_weights_time(const tri_cuda_weights *weights, tri_cuda_device *device,
                                     double *seconds, tritium_error *error);
