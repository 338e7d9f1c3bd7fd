// The CUDA backend's memory.
#include <stdlib.h>

#include "backend/cuda/state.h"
#include "base/error.h"
#include "base/memory.h"

// ---- The caches' blocks ----

static tri_cuda_backend *owner_of(tri_device_memory *blocks) {
    return (tri_cuda_backend *)(void *)((char *)blocks - offsetof(tri_cuda_backend, blocks));
}

// The device memory that must stay free once the caches have one more block, since graphs and
// attention's scratch cannot evict anything. The scratch grows with the longest sequence, which may
// have every block.
static size_t headroom(const tri_cuda_backend *cuda) {
    enum { FOR_GRAPHS_AND_TABLES = 128 << 20 };
    const size_t scratch = tri_cuda_most_mixture_bytes(&cuda->setup, cuda->block_count + 1);
    return FOR_GRAPHS_AND_TABLES + scratch - tri_min(scratch, cuda->mixture_bytes);
}

static void release_block(tri_device_memory *blocks, void *data) {
    tri_cuda_backend *cuda = owner_of(blocks);
    tri_cuda_free(cuda->device, data);
    cuda->block_count--;
}

static tritium_status allocate_block(tri_device_memory *blocks, size_t size, void **data,
                                     tritium_error *error) {
    tri_cuda_backend *cuda = owner_of(blocks);
    TRI_TRY(tri_cuda_require_room(cuda->device, size + headroom(cuda),
                                  "a block of the caches and room to work", error));
    TRI_TRY(tri_cuda_alloc(cuda->device, size, "a block of the caches", data, error));
    cuda->block_count++;
    const tritium_status status = tri_cuda_fill(cuda->device, *data, 0, size, error);
    if (status == TRITIUM_OK) return status;
    release_block(blocks, *data);
    *data = NULL;
    return status;
}

static tritium_status copy_block(tri_device_memory *blocks, tri_copy_direction direction, void *to,
                                 const void *from, size_t size, tritium_error *error) {
    tri_cuda_device *device = owner_of(blocks)->device;
    const tritium_status status = tri_cuda_copy(device, direction, to, from, size, error);
    return direction == TRI_COPY_WITHIN ? status : tri_cuda_wait(device, status, error);
}

// ---- Activations and scratch ----

static tri_activations *allocate(tri_backend *backend, size_t width) {
    tri_cuda_backend *cuda = tri_cuda_of(backend);
    tri_activations *x = tri_alloc(1, sizeof *x);
    if (!x) return NULL;
    void *values;
    (void)tri_cuda_alloc(cuda->device, cuda->setup.max_tokens * width * sizeof(float),
                         "activations", &values, NULL);
    *x = (tri_activations){.width = width, .values = values, .next = cuda->activations};
    cuda->activations = x;
    return values ? x : NULL;
}

static void release(tri_cuda_device *device, tri_cuda_mirror *mirror) {
    tri_cuda_free(device, mirror->device);
    tri_cuda_free_pinned(device, mirror->host);
    *mirror = (tri_cuda_mirror){0};
}

tritium_status tri_cuda_reserve(tri_cuda_device *device, tri_cuda_mirror *mirror, size_t size,
                                tritium_error *error) {
    if (size <= mirror->size) return TRITIUM_OK;
    size = tri_max(size, 2 * mirror->size);
    release(device, mirror);
    void *memory;
    TRI_TRY(tri_cuda_alloc(device, size, "a pass", &memory, error));
    mirror->device = memory;
    TRI_TRY(tri_cuda_alloc_pinned(device, size, &memory, error));
    mirror->host = memory;
    mirror->size = size;
    return TRITIUM_OK;
}

static tritium_status allocate_scratch(tri_cuda_backend *cuda, tritium_error *error) {
    enum { FIRST_TABLE_BYTES = 64 << 10 };
    const tri_backend_setup *setup = &cuda->setup;
    const size_t tokens = setup->max_tokens, beats = tokens * tri_row_beats(setup->widest);
    const size_t low_beats = setup->numerics == TRI_REFERENCE ? beats : 0;
    const struct {
        void **memory;
        size_t size;
    } all[] = {{&cuda->codes, beats * TRI_BEAT_COLS},
               {&cuda->low_codes, low_beats * TRI_BEAT_COLS},
               {&cuda->scales, beats * sizeof(float)},
               {&cuda->low_scales, low_beats * sizeof(float)},
               {&cuda->dense_input, tokens * setup->hidden * sizeof(float)},
               {&cuda->frequencies, setup->rope_pairs * sizeof(float)},
               {&cuda->angles, tokens * 2 * setup->rope_pairs * sizeof(float)}};
    for (size_t i = 0; i < TRI_COUNT(all); i++)
        TRI_TRY(
            tri_cuda_alloc(cuda->device, all[i].size, "a batch of tokens", all[i].memory, error));

    cuda->status_offset = tri_cuda_hidden_bytes(setup, tokens);
    const size_t logits = tri_min(tokens, TRI_CUDA_SMALL_PASS) * setup->vocab * sizeof(float);
    TRI_TRY(tri_cuda_reserve(cuda->device, &cuda->results, tri_cuda_logit_offset(cuda) + logits,
                             error));
    return tri_cuda_reserve(cuda->device, &cuda->tables, FIRST_TABLE_BYTES, error);
}

// ---- The backend ----

static tritium_status time_reading(tri_backend *backend, uint64_t *bytes, double *seconds,
                                   tritium_error *error) {
    const tri_cuda_backend *cuda = tri_cuda_of(backend);
    *bytes = cuda->weights.size;
    return tri_cuda_weights_time(&cuda->weights, cuda->device, seconds, error);
}

static void destroy(tri_backend *backend) {
    tri_cuda_backend *cuda = tri_cuda_of(backend);
    while (cuda->activations) {
        tri_activations *x = cuda->activations;
        tri_cuda_free(cuda->device, x->values);
        cuda->activations = x->next;
        free(x);
    }
    void *const scratch[] = {cuda->codes,       cuda->low_codes,   cuda->scales, cuda->low_scales,
                             cuda->dense_input, cuda->frequencies, cuda->angles, cuda->mixtures};
    for (size_t i = 0; i < TRI_COUNT(scratch); i++) tri_cuda_free(cuda->device, scratch[i]);
    release(cuda->device, &cuda->tables);
    release(cuda->device, &cuda->results);
    tri_cuda_queue_free(&cuda->queue, cuda->device);
    tri_cuda_weights_free(&cuda->weights, cuda->device);
    tri_cuda_close(cuda->device);
    free(cuda);
}

static tritium_status start(tri_cuda_backend *cuda, const tri_backend_setup *setup,
                            tritium_error *error) {
    if (setup->hadamard_block > TRI_CUDA_MAX_STRETCH)
        return TRI_FAIL(error, TRITIUM_UNSUPPORTED,
                        "backend \"cuda\" rotates blocks of at most %d values, and this model's "
                        "have %zu; use the cpu backend",
                        TRI_CUDA_MAX_STRETCH, setup->hadamard_block);
    TRI_TRY(tri_cuda_open(setup->device, &cuda->device, error));
    TRI_TRY(tri_cuda_weights_upload(&cuda->weights, cuda->device, setup->arrays, setup->array_count,
                                    error));
    TRI_TRY(allocate_scratch(cuda, error));
    return copy_block(&cuda->blocks, TRI_COPY_IN, cuda->frequencies, setup->rope_frequencies,
                      setup->rope_pairs * sizeof(float), error);
}

tritium_status tri_cuda_backend_create(const tri_backend_setup *setup, tri_backend **backend,
                                       tritium_error *error) {
    tri_cuda_backend *cuda = tri_alloc(1, sizeof *cuda);
    if (!cuda) return TRI_NO_MEMORY(error, "the backend");
    cuda->base = (tri_backend){.allocate = allocate,
                               .begin = tri_cuda_begin,
                               .embed = tri_cuda_embed,
                               .project = tri_cuda_project,
                               .split = tri_cuda_split,
                               .rope_and_store = tri_cuda_rope_and_store,
                               .attend = tri_cuda_attend,
                               .delta_rule = tri_cuda_delta_rule,
                               .keep_outputs = tri_cuda_keep_outputs,
                               .finish = tri_cuda_finish,
                               .head = tri_cuda_head,
                               .time_reading = time_reading,
                               .destroy = destroy,
                               .name = "cuda",
                               .device_memory = &cuda->blocks};
    cuda->blocks = (tri_device_memory){allocate_block, release_block, copy_block};
    cuda->setup = *setup;
    cuda->setup.matrices = NULL;
    cuda->setup.arrays = NULL;
    cuda->setup.rope_frequencies = NULL;
    const tritium_status status = start(cuda, setup, error);
    if (status == TRITIUM_OK)
        *backend = &cuda->base;
    else
        destroy(&cuda->base);
    return status;
}
