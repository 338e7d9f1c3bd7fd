// The ternary products on a GPU. The beats are uploaded once, as they lie in the file; after that
// only codes go up and sums come down.
#include "backend/multiplier.h"

#include <stdlib.h>

#include "backend/cuda/device.h"
#include "base/error.h"
#include "base/memory.h"

// A matrix's copy on the device.
typedef struct resident {
    const tri_beat *original;
    size_t offset; // in `weights`
} resident;

typedef struct cuda_multiplier {
    tri_multiplier base;
    tri_cuda_device *device;
    resident *residents; // sorted by `original`
    size_t resident_count;
    void *weights, *codes, *sums; // on the device
    size_t code_bytes, sum_bytes;
} cuda_multiplier;

static int by_original(const void *a, const void *b) {
    const uintptr_t x = (uintptr_t)((const resident *)a)->original;
    const uintptr_t y = (uintptr_t)((const resident *)b)->original;
    return (x > y) - (x < y);
}

// Grows a buffer on the device. Its contents are lost.
static tritium_status reserve(cuda_multiplier *cuda, void **memory, size_t *size, size_t needed,
                              tritium_error *error) {
    if (needed <= *size) return TRITIUM_OK;
    tri_cuda_free(cuda->device, *memory);
    *size = 0;
    TRI_TRY(tri_cuda_alloc(cuda->device, needed, memory, error));
    *size = needed;
    return TRITIUM_OK;
}

static tritium_status start_product(cuda_multiplier *cuda, const tri_codes *input,
                                    const tri_ternary *matrix, int32_t *sums,
                                    tritium_error *error) {
    const resident key = {.original = matrix->beats};
    const resident *found =
        bsearch(&key, cuda->residents, cuda->resident_count, sizeof key, by_original);
    if (!found)
        return TRI_FAIL(error, TRITIUM_BAD_ARGUMENT, "tensor %s was not uploaded to the GPU",
                        matrix->name);
    const tri_cuda_product product = {.weights = (const char *)cuda->weights + found->offset,
                                      .codes = cuda->codes,
                                      .sums = sums,
                                      .rows = (uint32_t)matrix->rows,
                                      .cols = (uint32_t)matrix->cols,
                                      .tokens = (uint32_t)input->tokens,
                                      .stride = (uint32_t)input->stride};
    return tri_cuda_multiply(cuda->device, TRI_CUDA_BEATS, matrix->name, product, error);
}

static tritium_status multiply(tri_multiplier *multiplier, const tri_codes *input,
                               const tri_product *products, size_t count, tritium_error *error) {
    cuda_multiplier *cuda = (cuda_multiplier *)multiplier;
    size_t starts[TRI_MAX_PRODUCTS + 1] = {0}; // of each product's sums
    for (size_t i = 0; i < count; i++)
        starts[i + 1] = starts[i] + input->tokens * products[i].weights->rows;
    if (starts[count] == 0) return TRITIUM_OK;

    const size_t code_bytes = input->tokens * input->stride;
    TRI_TRY(reserve(cuda, &cuda->codes, &cuda->code_bytes, code_bytes, error));
    TRI_TRY(reserve(cuda, &cuda->sums, &cuda->sum_bytes, starts[count] * sizeof(int32_t), error));
    TRI_TRY(tri_cuda_upload(cuda->device, cuda->codes, input->values, code_bytes, error));
    int32_t *sums = cuda->sums;
    for (size_t i = 0; i < count; i++)
        TRI_TRY(start_product(cuda, input, products[i].weights, sums + starts[i], error));
    for (size_t i = 0; i < count; i++)
        TRI_TRY(tri_cuda_download(cuda->device, products[i].sums, sums + starts[i],
                                  (starts[i + 1] - starts[i]) * sizeof(int32_t), error));
    return TRITIUM_OK;
}

static tritium_status upload_weights(cuda_multiplier *cuda, const tri_multiplier_setup *setup,
                                     tritium_error *error) {
    cuda->residents = tri_alloc(setup->matrix_count, sizeof *cuda->residents);
    if (!cuda->residents) return TRI_NO_MEMORY(error, "the CUDA backend");
    cuda->resident_count = setup->matrix_count;
    size_t total = 0;
    for (size_t i = 0; i < setup->matrix_count; i++) {
        cuda->residents[i] = (resident){setup->matrices[i]->beats, total};
        total += tri_ternary_bytes(setup->matrices[i]);
    }

    TRI_TRY(tri_cuda_alloc(cuda->device, total, &cuda->weights, error));
    for (size_t i = 0; i < setup->matrix_count; i++)
        TRI_TRY(tri_cuda_upload(cuda->device, (char *)cuda->weights + cuda->residents[i].offset,
                                setup->matrices[i]->beats, tri_ternary_bytes(setup->matrices[i]),
                                error));
    qsort(cuda->residents, cuda->resident_count, sizeof *cuda->residents, by_original);
    return TRITIUM_OK;
}

static void destroy(tri_multiplier *multiplier) {
    cuda_multiplier *cuda = (cuda_multiplier *)multiplier;
    tri_cuda_free(cuda->device, cuda->weights);
    tri_cuda_free(cuda->device, cuda->codes);
    tri_cuda_free(cuda->device, cuda->sums);
    tri_cuda_close(cuda->device);
    free(cuda->residents);
    free(cuda);
}

tritium_status tri_cuda_multiplier_create(const tri_multiplier_setup *setup,
                                          tri_multiplier **multiplier, tritium_error *error) {
    *multiplier = NULL;
    cuda_multiplier *cuda = tri_alloc(1, sizeof *cuda);
    if (!cuda) return TRI_NO_MEMORY(error, "the CUDA backend");
    cuda->base = (tri_multiplier){.multiply = multiply, .destroy = destroy, .name = "cuda"};
    tritium_status status = tri_cuda_open(&cuda->device, error);
    if (status == TRITIUM_OK) status = upload_weights(cuda, setup, error);
    if (status == TRITIUM_OK)
        *multiplier = &cuda->base;
    else
        destroy(&cuda->base);
    return status;
}
