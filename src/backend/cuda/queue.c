#include "backend/cuda/queue.h"

#include <stdlib.h>

#include "base/memory.h"

void tri_cuda_queue_add(tri_cuda_queue *queue, tri_cuda_launch launch) {
    tri_buffer_append(&queue->launches, &launch, sizeof launch);
}

void tri_cuda_queue_clear(tri_cuda_queue *queue) {
    if (queue->launches.failed) tri_buffer_free(&queue->launches);
    tri_buffer_truncate(&queue->launches, 0);
}

static const tri_cuda_launch *listed(const tri_cuda_queue *queue) {
    return (const tri_cuda_launch *)(const void *)queue->launches.data;
}

static size_t count(const tri_cuda_queue *queue) {
    return queue->launches.size / sizeof(tri_cuda_launch);
}

static bool is_listed(const tri_cuda_queue *queue, const tri_cuda_kept_graph *kept) {
    return kept->graph && kept->size == queue->launches.size &&
           memcmp(kept->launches, listed(queue), kept->size) == 0;
}

static void drop(tri_cuda_kept_graph *kept, tri_cuda_device *device) {
    tri_cuda_graph_destroy(device, kept->graph);
    free(kept->launches);
    *kept = (tri_cuda_kept_graph){0};
}

static tritium_status replace(const tri_cuda_queue *queue, tri_cuda_kept_graph *kept,
                              tri_cuda_device *device, tritium_error *error) {
    drop(kept, device);
    kept->size = queue->launches.size;
    kept->launches = tri_alloc(kept->size, 1);
    if (!kept->launches) return TRI_NO_MEMORY(error, "a graph");
    memcpy(kept->launches, listed(queue), kept->size);
    return tri_cuda_graph_create(device, listed(queue), count(queue), &kept->graph, error);
}

static tritium_status start_graph(tri_cuda_queue *queue, tri_cuda_device *device,
                                  tritium_error *error) {
    tri_cuda_kept_graph *graphs = queue->graphs;
    size_t at = 0;
    while (at < TRI_CUDA_KEPT_GRAPHS && !is_listed(queue, &graphs[at])) at++;
    if (at == TRI_CUDA_KEPT_GRAPHS) TRI_TRY(replace(queue, &graphs[--at], device, error));
    const tri_cuda_kept_graph used = graphs[at];
    memmove(graphs + 1, graphs, at * sizeof *graphs);
    graphs[0] = used;
    return tri_cuda_graph_start(device, used.graph, error);
}

tritium_status tri_cuda_queue_start(tri_cuda_queue *queue, tri_cuda_device *device, bool recurs,
                                    tritium_error *error) {
    tritium_status status;
    if (queue->launches.failed)
        status = TRI_NO_MEMORY(error, "the list of a pass's launches");
    else if (recurs)
        status = start_graph(queue, device, error);
    else
        status = tri_cuda_start(device, listed(queue), count(queue), error);
    tri_cuda_queue_clear(queue);
    return status;
}

void tri_cuda_queue_free(tri_cuda_queue *queue, tri_cuda_device *device) {
    for (size_t i = 0; i < TRI_CUDA_KEPT_GRAPHS; i++) drop(&queue->graphs[i], device);
    tri_buffer_free(&queue->launches);
}
