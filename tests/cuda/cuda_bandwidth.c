// How fast the kernels read weights. Each pass walks a pool of matrices that is larger than any
// GPU's cache, one launch after another as a token does, so launch costs count.
//
// usage: cuda_bandwidth [POOL_MIB]
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "backend/cuda/device.h"
#include "base/error.h"
#include "format/w2a8.h"
#include "os/clock.h"

enum { MIB = 1 << 20, DEFAULT_POOL_MIB = 1024, PASSES = 5, MAX_TOKENS = 16, MAX_SIDE = 32768 };

// 2B4T's four shapes, and one so large that its launch costs nothing.
static const uint32_t SHAPES[][2] = {
    {2560, 2560}, {640, 2560}, {6912, 2560}, {2560, 6912}, {MAX_SIDE, MAX_SIDE}};

typedef struct bench {
    tri_cuda_device *device;
    size_t pool_bytes;
    void *pool, *codes, *sums;
} bench;

// The kernels' work does not depend on the values.
static tritium_status fill(const bench *b, size_t size, void **memory, tritium_error *error) {
    static uint8_t bytes[MIB];
    memset(bytes, 0xAA, sizeof bytes);
    TRI_TRY(tri_cuda_alloc(b->device, size, memory, error));
    for (size_t at = 0; at < size; at += MIB)
        TRI_TRY(tri_cuda_upload(b->device, (char *)*memory + at, bytes, tri_min(size - at, MIB),
                                error));
    return TRITIUM_OK;
}

static tritium_status measure(const bench *b, tri_cuda_layout layout, const uint32_t shape[2],
                              uint32_t tokens, tritium_error *error) {
    tri_cuda_product product = {NULL, b->codes, b->sums, shape[0], shape[1], tokens, shape[1]};
    const size_t bytes = tri_w2a8_bytes(shape[0], shape[1]); // the same as beats, at these widths
    const size_t launches = b->pool_bytes / bytes;
    if (launches == 0) return TRITIUM_OK;
    double best = INFINITY;
    for (int pass = 0; pass < PASSES; pass++) {
        const double start = tri_now();
        for (size_t i = 0; i < launches; i++) {
            product.weights = (const char *)b->pool + i * bytes;
            TRI_TRY(tri_cuda_multiply(b->device, layout, "w", product, error));
        }
        int32_t sum;
        TRI_TRY(tri_cuda_download(b->device, &sum, b->sums, sizeof sum, error));
        best = fmin(best, (tri_now() - start) / (double)launches);
    }
    printf("%-6s %6u %6u %6u %10.1f %8.1f\n", layout == TRI_CUDA_BEATS ? "beats" : "tiles",
           shape[0], shape[1], tokens, best * 1e6, (double)bytes / best / 1e9);
    return TRITIUM_OK;
}

static tritium_status run(bench *b, tritium_error *error) {
    TRI_TRY(tri_cuda_open(&b->device, error));
    TRI_TRY(fill(b, b->pool_bytes, &b->pool, error));
    TRI_TRY(fill(b, (size_t)MAX_TOKENS * MAX_SIDE, &b->codes, error));
    TRI_TRY(fill(b, sizeof(int32_t) * MAX_TOKENS * MAX_SIDE, &b->sums, error));
    printf("%s, synthetic weights, best of %d passes\n", tri_cuda_name(b->device), PASSES);
    printf("%-6s %6s %6s %6s %10s %8s\n", "layout", "rows", "cols", "tokens", "us", "GB/s");
    for (tri_cuda_layout layout = 0; layout < TRI_CUDA_LAYOUTS; layout++)
        for (size_t i = 0; i < TRI_COUNT(SHAPES); i++)
            for (uint32_t tokens = 1; tokens <= MAX_TOKENS; tokens *= 4)
                TRI_TRY(measure(b, layout, SHAPES[i], tokens, error));
    return TRITIUM_OK;
}

int main(int argc, char **argv) {
    bench b = {.pool_bytes = (argc > 1 ? strtoul(argv[1], NULL, 10) : DEFAULT_POOL_MIB) * MIB};
    tritium_error error;
    const bool failed = run(&b, &error) != TRITIUM_OK;
    if (failed) fprintf(stderr, "%s\n", error.message);
    tri_cuda_free(b.device, b.pool);
    tri_cuda_free(b.device, b.codes);
    tri_cuda_free(b.device, b.sums);
    tri_cuda_close(b.device);
    return failed;
}
