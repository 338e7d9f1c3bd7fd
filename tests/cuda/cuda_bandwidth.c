// How fast the kernels read weights. Each pass walks a pool of matrices that is larger than any
// GPU's cache, as one graph, so the gaps between launches count as they do in a token.
//
// usage: cuda_bandwidth [POOL_MIB]
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "backend/cuda/device.h"
#include "base/error.h"
#include "base/memory.h"
#include "format/w2a8.h"
#include "os/clock.h"

enum { MIB = 1 << 20, DEFAULT_POOL_MIB = 1024, PASSES = 5, MAX_TOKENS = 256, MAX_SIDE = 32768 };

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
    TRI_TRY(tri_cuda_alloc(b->device, size, "the benchmark", memory, error));
    return tri_cuda_fill(b->device, *memory, 0xAA, size, error);
}

// One launch for each matrix of the pool. Beats take the same bytes as tiles, at these widths.
static tritium_status make_graph(const bench *b, bool tiles, tri_cuda_w2a8 p, size_t count,
                                 tri_cuda_graph **graph, tritium_error *error) {
    tri_cuda_launch *launches = tri_alloc(count, sizeof *launches);
    tritium_status status = launches ? TRITIUM_OK : TRI_NO_MEMORY(error, "the launches");
    for (size_t i = 0; i < count && status == TRITIUM_OK; i++) {
        p.tiles = (const char *)b->pool + i * tri_w2a8_bytes(p.rows, p.cols);
        if (tiles)
            status = tri_cuda_w2a8_launch("w", &p, &launches[i], error);
        else
            launches[i] = tri_cuda_ternary_launch(
                &(tri_cuda_ternary){.matrices = {{p.tiles, .sums = p.sums, .rows = p.rows}},
                                    .codes = p.codes,
                                    .tokens = p.tokens,
                                    .beats = p.cols / TRI_BEAT_COLS});
    }
    if (status == TRITIUM_OK)
        status = tri_cuda_graph_create(b->device, launches, count, graph, error);
    free(launches);
    return status;
}

static tritium_status measure(const bench *b, bool tiles, const uint32_t shape[2], uint32_t tokens,
                              tritium_error *error) {
    const tri_cuda_w2a8 product = {NULL, b->codes, b->sums, shape[0], shape[1], tokens, shape[1]};
    const size_t bytes = tri_w2a8_bytes(shape[0], shape[1]), launches = b->pool_bytes / bytes;
    if (launches == 0) return TRITIUM_OK;
    tri_cuda_graph *graph;
    TRI_TRY(make_graph(b, tiles, product, launches, &graph, error));
    double best = INFINITY;
    tritium_status status = TRITIUM_OK;
    for (int pass = 0; pass < PASSES && status == TRITIUM_OK; pass++) {
        const double start = tri_now();
        status = tri_cuda_wait(b->device, tri_cuda_graph_start(b->device, graph, error), error);
        best = fmin(best, (tri_now() - start) / (double)launches);
    }
    tri_cuda_graph_destroy(b->device, graph);
    if (status == TRITIUM_OK)
        printf("%-6s %6u %6u %6u %10.1f %8.1f\n", tiles ? "tiles" : "beats", shape[0], shape[1],
               tokens, best * 1e6, (double)bytes / best / 1e9);
    return status;
}

static tritium_status run(bench *b, tritium_error *error) {
    TRI_TRY(tri_cuda_open(0, &b->device, error));
    TRI_TRY(fill(b, b->pool_bytes, &b->pool, error));
    TRI_TRY(fill(b, (size_t)MAX_TOKENS * MAX_SIDE, &b->codes, error));
    TRI_TRY(fill(b, sizeof(int32_t) * MAX_TOKENS * MAX_SIDE, &b->sums, error));
    printf("%s, synthetic weights, best of %d passes\n", tri_cuda_name(b->device), PASSES);
    printf("%-6s %6s %6s %6s %10s %8s\n", "layout", "rows", "cols", "tokens", "us", "GB/s");
    for (int tiles = 0; tiles <= 1; tiles++)
        for (size_t i = 0; i < TRI_COUNT(SHAPES); i++)
            for (uint32_t tokens = 1; tokens <= MAX_TOKENS; tokens *= 4)
                TRI_TRY(measure(b, tiles, SHAPES[i], tokens, error));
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
