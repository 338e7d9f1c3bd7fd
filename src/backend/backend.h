// Where the ternary products run: int8 rows in, i32 sums out.
#pragma once

#include "format/beat.h"
#include "kernel/kernel.h"
#include "os/pool.h"

// The quantised input of a projection, one row for each token.
typedef struct tri_codes {
    const int8_t *values; // [tokens][stride], zero past the matrix's columns
    size_t tokens;
    size_t stride; // a multiple of TRI_BEAT_COLS
} tri_codes;

typedef struct tri_product {
    const tri_ternary *weights;
    int32_t *sums; // [tokens][weights->rows]
} tri_product;

enum { TRI_MAX_PRODUCTS = 3 };

// What a backend will be asked for. Everything here outlives it.
typedef struct tri_backend_setup {
    const tri_ternary *const *matrices;
    size_t matrix_count;
    size_t max_tokens;
    const tri_kernels *kernels;
    tri_pool *pool;
} tri_backend_setup;

// Each backend's own state begins with this struct.
typedef struct tri_backend tri_backend;
struct tri_backend {
    // Up to TRI_MAX_PRODUCTS matrices of one width, against one input, as one job.
    tritium_status (*multiply)(tri_backend *backend, const tri_codes *input,
                               const tri_product *products, size_t count, tritium_error *error);
    void (*destroy)(tri_backend *backend);
    const char *name;
    uint64_t cycles; // clock cycles so far, for a simulated core; otherwise 0
};

typedef tritium_status tri_backend_create_fn(const tri_backend_setup *setup, tri_backend **backend,
                                             tritium_error *error);

tri_backend_create_fn tri_cpu_backend_create;
tri_backend_create_fn tri_rtl_backend_create;  // only with TRITIUM_HAS_RTL
tri_backend_create_fn tri_cuda_backend_create; // only with TRITIUM_HAS_CUDA

// By name; NULL is "cpu". One that this build or machine lacks is an error.
tritium_status tri_backend_create(const char *name, const tri_backend_setup *setup,
                                  tri_backend **backend, tritium_error *error);
