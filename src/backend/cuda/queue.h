// The launches of a pass, which are first listed and then started together.
//
// A list that recurs becomes a graph. The list itself is the graph's key, down to the last byte of
// each argument, so a graph is never launched with an argument that has gone stale.
#pragma once

#include "backend/cuda/device.h"
#include "base/buffer.h"

// Enough for a reply's drafts of every length, or as many replies at once, at two depths.
enum { TRI_CUDA_KEPT_GRAPHS = 32 };

typedef struct tri_cuda_kept_graph {
    tri_cuda_graph *graph;
    void *launches;
    size_t size; // in bytes
} tri_cuda_kept_graph;

// Start from {0}.
typedef struct tri_cuda_queue {
    tri_buffer launches;
    tri_cuda_kept_graph graphs[TRI_CUDA_KEPT_GRAPHS]; // the most recently used first
} tri_cuda_queue;

void tri_cuda_queue_add(tri_cuda_queue *queue, tri_cuda_launch launch);
void tri_cuda_queue_clear(tri_cuda_queue *queue);

// Starts the launches, and clears them. `recurs` says that a later pass is likely to list the same.
tritium_status tri_cuda_queue_start(tri_cuda_queue *queue, tri_cuda_device *device, bool recurs,
                                    tritium_error *error);

void tri_cuda_queue_free(tri_cuda_queue *queue, tri_cuda_device *device);
