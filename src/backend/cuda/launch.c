#include "backend/cuda/launch.h"

#include <inttypes.h>

#include "base/error.h"
#include "format/w2a8.h"

#define ASSERT_FITS(NAME, name, arguments, threads)                                 \
    _Static_assert(sizeof(arguments) <= TRI_CUDA_ARGUMENT_WORDS * sizeof(uint64_t), \
                   "a launch holds the argument of " #name);
TRI_CUDA_KERNELS(ASSERT_FITS)

tri_cuda_launch tri_cuda_launch_of(tri_cuda_kernel kernel, tri_cuda_grid grid,
                                   const void *argument) {
#define SIZE(NAME, name, arguments, threads) sizeof(arguments),
    static const size_t SIZES[] = {TRI_CUDA_KERNELS(SIZE)};
    tri_cuda_launch launch = {.kernel = kernel, .grid = grid};
    memcpy(launch.argument, argument, SIZES[kernel]);
    return launch;
}

// ---- Ternary products ----

static size_t row_tiles(const tri_cuda_ternary *product, size_t rows) {
    size_t tiles = 0;
    for (size_t i = 0; i < TRI_CUDA_MAX_MATRICES; i++)
        tiles += tri_ceil_div(product->matrices[i].rows, rows);
    return tiles;
}

// As many threads as take the row's beats in the fewest equal rounds.
static tri_cuda_launch single_launch(const tri_cuda_ternary *product) {
    const size_t shares = 4 * (size_t)product->beats;
    const size_t rounds = tri_ceil_div(shares, TRI_CUDA_SINGLE_THREADS);
    const tri_cuda_grid grid = {row_tiles(product, TRI_CUDA_SINGLE_ROWS), 1, 1,
                                tri_round_up(tri_ceil_div(shares, rounds), TRI_CUDA_WARP),
                                product->beats * (size_t)TRI_CUDA_SINGLE_BEAT_SHARED};
    return tri_cuda_launch_of(TRI_CUDA_TERNARY_SINGLE, grid, product);
}

static tri_cuda_launch tiled_launch(const tri_cuda_ternary *product, tri_cuda_kernel kernel,
                                    size_t rows, size_t tokens, size_t beats) {
    const tri_cuda_grid grid = {row_tiles(product, rows) * tri_ceil_div(product->tokens, tokens), 1,
                                1, TRI_CUDA_THREADS, TRI_CUDA_TILE_SHARED(rows, tokens, beats)};
    return tri_cuda_launch_of(kernel, grid, product);
}

tri_cuda_launch tri_cuda_ternary_launch(const tri_cuda_ternary *product) {
    if (product->tokens == 1 &&
        product->beats * TRI_CUDA_SINGLE_BEAT_SHARED <= TRI_CUDA_SHARED_BYTES)
        return single_launch(product);
    if (product->tokens <= TRI_CUDA_MANY_TOKENS / 2)
        return tiled_launch(product, TRI_CUDA_TERNARY_FEW, TRI_CUDA_FEW_ROWS, TRI_CUDA_FEW_TOKENS,
                            TRI_CUDA_FEW_BEATS);
    return tiled_launch(product, TRI_CUDA_TERNARY_MANY, TRI_CUDA_MANY_ROWS, TRI_CUDA_MANY_TOKENS,
                        TRI_CUDA_MANY_BEATS);
}

// ---- Dense products ----

// The wide kernel has only two threads for a row, which fill a GPU only with a head's many rows.
tri_cuda_launch tri_cuda_dense_launch(const tri_cuda_dense *product) {
    enum { FEWEST_WIDE_ROWS = 256 };
    const bool wide = product->matrix.type != TRI_F32 && product->cols % TRI_CUDA_PARTIALS == 0 &&
                      product->matrix.rows >= FEWEST_WIDE_ROWS;
    const size_t rows = TRI_CUDA_THREADS / TRI_CUDA_PARTIALS * (wide ? TRI_CUDA_WIDE_LOAD : 1);
    const tri_cuda_grid grid = {tri_ceil_div(product->matrix.rows, rows) *
                                    tri_ceil_div(product->tokens, TRI_CUDA_DENSE_TOKENS),
                                1, 1, TRI_CUDA_THREADS, 0};
    return tri_cuda_launch_of(wide ? TRI_CUDA_DENSE_WIDE : TRI_CUDA_DENSE, grid, product);
}

// ---- W2A8 ----

tritium_status tri_cuda_w2a8_launch(const char *name, const tri_cuda_w2a8 *product,
                                    tri_cuda_launch *launch, tritium_error *error) {
    TRI_TRY(tri_w2a8_check_shape(name, product->rows, product->cols, error));
    const size_t blocks = tri_ceil_div(product->rows, TRI_CUDA_W2A8_ROWS) *
                          tri_ceil_div(product->tokens, TRI_CUDA_W2A8_TOKENS);
    if (product->cols == 0 || product->cols > TRI_MAX_COLS || blocks == 0 || blocks > INT32_MAX)
        return TRI_FAIL(error, TRITIUM_BAD_ARGUMENT,
                        "tensor %s, %" PRIu32 "x%" PRIu32 ", against %" PRIu32
                        " tokens is an empty product or too large for one launch",
                        name, product->rows, product->cols, product->tokens);
    const uintptr_t offsets =
        (uintptr_t)product->tiles | (uintptr_t)product->codes | product->stride;
    if (product->stride < product->cols || offsets % TRI_CUDA_ALIGNMENT != 0)
        return TRI_FAIL(error, TRITIUM_BAD_ARGUMENT,
                        "tensor %s needs %" PRIu32
                        " codes a token, with weights and codes aligned to %d",
                        name, product->cols, TRI_CUDA_ALIGNMENT);
    *launch = tri_cuda_launch_of(TRI_CUDA_W2A8, (tri_cuda_grid){blocks, 1, 1, TRI_CUDA_THREADS, 0},
                                 product);
    return TRITIUM_OK;
}
