// The first CUDA device, with the kernels loaded. The driver is looked for only when one is opened.
// A device belongs to one thread at a time; its calls take effect in order.
#pragma once

#include "backend/cuda/launch.h"
#include "tritium.h"

typedef struct tri_cuda_device tri_cuda_device;

typedef enum tri_cuda_layout { TRI_CUDA_BEATS, TRI_CUDA_TILES, TRI_CUDA_LAYOUTS } tri_cuda_layout;

// TRITIUM_UNSUPPORTED when there is no driver, no device, or none that can run the kernels.
tritium_status tri_cuda_open(tri_cuda_device **device, tritium_error *error);
void tri_cuda_close(tri_cuda_device *device); // accepts NULL
const char *tri_cuda_name(const tri_cuda_device *device);

// `*memory` is the device's, and is aligned for a product.
tritium_status tri_cuda_alloc(tri_cuda_device *device, size_t size, void **memory,
                              tritium_error *error);
void tri_cuda_free(tri_cuda_device *device, void *memory); // accepts NULL

tritium_status tri_cuda_upload(tri_cuda_device *device, void *to, const void *from, size_t size,
                               tritium_error *error);

// Waits for the products before it, and reports one that failed while running.
tritium_status tri_cuda_download(tri_cuda_device *device, void *to, const void *from, size_t size,
                                 tritium_error *error);

// Starts a product of any number of tokens, or refuses its shape. `name` is for messages.
tritium_status tri_cuda_multiply(tri_cuda_device *device, tri_cuda_layout layout, const char *name,
                                 tri_cuda_product product, tritium_error *error);
