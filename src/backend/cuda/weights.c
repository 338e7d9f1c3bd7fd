#include "backend/cuda/weights.h"

#include <stdlib.h>

#include "base/error.h"
#include "base/memory.h"
#include "os/clock.h"

enum { ARRAY_ALIGNMENT = 128 }; // a line of the device's caches

typedef struct tri_cuda_resident {
    tri_weight_array original;
    size_t offset;
} resident;

static int by_original(const void *a, const void *b) {
    const uintptr_t x = (uintptr_t)((const resident *)a)->original.data;
    const uintptr_t y = (uintptr_t)((const resident *)b)->original.data;
    return (x > y) - (x < y);
}

// Sorts them, and gives one place to an array that several operations use.
static void lay_out(tri_cuda_weights *weights, size_t listed) {
    resident *all = weights->residents;
    qsort(all, listed, sizeof *all, by_original);
    for (size_t i = 0; i < listed; i++) {
        if (i == 0 || all[i].original.data != all[weights->count - 1].original.data)
            all[weights->count++] = (resident){all[i].original, weights->size};
        resident *last = &all[weights->count - 1];
        last->original.size = tri_max(last->original.size, all[i].original.size);
        weights->size = last->offset + tri_round_up(last->original.size, ARRAY_ALIGNMENT);
    }
}

tritium_status tri_cuda_weights_upload(tri_cuda_weights *weights, tri_cuda_device *device,
                                       const tri_weight_array *arrays, size_t count,
                                       tritium_error *error) {
    weights->residents = tri_alloc(count, sizeof *weights->residents);
    if (!weights->residents) return TRI_NO_MEMORY(error, "the list of weights");
    for (size_t i = 0; i < count; i++) weights->residents[i].original = arrays[i];
    lay_out(weights, count);

    void *memory;
    TRI_TRY(tri_cuda_alloc(device, weights->size, "the model's weights", &memory, error));
    weights->memory = memory;
    tritium_status status = TRITIUM_OK;
    for (size_t i = 0; i < weights->count && status == TRITIUM_OK; i++) {
        const resident *r = &weights->residents[i];
        status = tri_cuda_copy(device, TRI_COPY_IN, weights->memory + r->offset, r->original.data,
                               r->original.size, error);
    }
    return tri_cuda_wait(device, status, error);
}

void tri_cuda_weights_free(tri_cuda_weights *weights, tri_cuda_device *device) {
    tri_cuda_free(device, weights->memory);
    free(weights->residents);
}

const void *tri_cuda_weights_find(const tri_cuda_weights *weights, const void *original) {
    const resident key = {.original.data = original};
    const resident *found =
        bsearch(&key, weights->residents, weights->count, sizeof key, by_original);
    return found ? weights->memory + found->offset : NULL;
}

// Several reads in a row, so that the launch and the wait count for little.
tritium_status tri_cuda_weights_time(const tri_cuda_weights *weights, tri_cuda_device *device,
                                     double *seconds, tritium_error *error) {
    enum { READS = 8 };
    void *sink;
    TRI_TRY(tri_cuda_alloc(device, sizeof(uint32_t), "the roofline", &sink, error));
    const tri_cuda_stream stream = {weights->memory, sink, weights->size / TRI_CUDA_ALIGNMENT};
    const tri_cuda_grid grid = {
        tri_ceil_div(stream.loads, TRI_CUDA_THREADS * TRI_CUDA_STREAM_LOADS), 1, 1,
        TRI_CUDA_THREADS, 0};
    tri_cuda_launch launches[READS];
    for (size_t i = 0; i < READS; i++)
        launches[i] = tri_cuda_launch_of(TRI_CUDA_STREAM, grid, &stream);

    const double start = tri_now();
    const tritium_status status =
        tri_cuda_wait(device, tri_cuda_start(device, launches, READS, error), error);
    *seconds = (tri_now() - start) / READS;
    tri_cuda_free(device, sink);
    return status;
}
