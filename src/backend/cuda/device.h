// A CUDA device, with the kernels loaded. The driver is looked for only when one is opened.
//
// A device belongs to one thread at a time. Copies and launches take effect in order, at some time
// before the next tri_cuda_wait returns; until then the host must not touch a copy's memory.
#pragma once

#include "backend/cuda/launch.h"
#include "cache/pool.h"

typedef struct tri_cuda_device tri_cuda_device;

// TRITIUM_UNSUPPORTED when there is no driver, no device, or none that can run the kernels.
tritium_status tri_cuda_open(size_t index, tri_cuda_device **device, tritium_error *error);
void tri_cuda_close(tri_cuda_device *device); // accepts NULL
const char *tri_cuda_name(const tri_cuda_device *device);

// ---- Memory. The functions that free it accept NULL, and wait first ----

// `what` is for the message, which says how much is needed and how much is free.
tritium_status tri_cuda_alloc(tri_cuda_device *device, size_t size, const char *what, void **memory,
                              tritium_error *error);
void tri_cuda_free(tri_cuda_device *device, void *memory);

// Checks that an allocation of this size would succeed, and keeps no memory.
tritium_status tri_cuda_require_room(tri_cuda_device *device, size_t size, const char *what,
                                     tritium_error *error);

// Host memory that the device copies to and from directly.
tritium_status tri_cuda_alloc_pinned(tri_cuda_device *device, size_t size, void **memory,
                                     tritium_error *error);
void tri_cuda_free_pinned(tri_cuda_device *device, void *memory);

tritium_status tri_cuda_copy(tri_cuda_device *device, tri_copy_direction direction, void *to,
                             const void *from, size_t size, tritium_error *error);
tritium_status tri_cuda_fill(tri_cuda_device *device, void *memory, uint8_t byte, size_t size,
                             tritium_error *error);

// ---- Running ----

tritium_status tri_cuda_start(tri_cuda_device *device, const tri_cuda_launch *launches,
                              size_t count, tritium_error *error);

// A CUDA graph: the same launches as one unit, which is cheaper to start again.
typedef struct CUgraphExec_st tri_cuda_graph;

tritium_status tri_cuda_graph_create(tri_cuda_device *device, const tri_cuda_launch *launches,
                                     size_t count, tri_cuda_graph **graph, tritium_error *error);
tritium_status tri_cuda_graph_start(tri_cuda_device *device, tri_cuda_graph *graph,
                                    tritium_error *error);
void tri_cuda_graph_destroy(tri_cuda_device *device, tri_cuda_graph *graph); // accepts NULL

// Waits even if `status`, of what was started, is a failure. Returns the first of the two failures.
tritium_status tri_cuda_wait(tri_cuda_device *device, tritium_status status, tritium_error *error);
