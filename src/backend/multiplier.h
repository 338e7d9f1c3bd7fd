// Where the CPU backend's ternary products run: its own kernels, the simulated core, or a GPU.
#pragma once

#include "format/beat.h"
#include "kernel/kernel.h"
#include "os/pool.h"

// The quantised input of a projection, one row for each token.
typedef struct tri_codes {
    const int8_t *values; // [tokens][stride], zero past the matrix's columns
    size_t tokens;
    size_t stride;       // a multiple of TRI_BEAT_COLS
    const float *scales; // [tokens][groups], for matrices with group scales; otherwise NULL
} tri_codes;

// A matrix with one scale gives `sums`, and one with group scales `values`.
typedef struct tri_product {
    const tri_ternary *weights;
    int32_t *sums; // [tokens][weights->rows]
    float *values; // likewise
    bool add;      // values += the product
} tri_product;

enum { TRI_MAX_PRODUCTS = 3 };

// What a multiplier will be asked for. The list of matrices lasts only until it is made.
typedef struct tri_multiplier_setup {
    const tri_ternary *const *matrices;
    size_t matrix_count;
    size_t max_tokens;
    const tri_kernels *kernels;
    tri_pool *pool;
} tri_multiplier_setup;

// Each multiplier's own state begins with this struct.
typedef struct tri_multiplier tri_multiplier;
struct tri_multiplier {
    // Up to TRI_MAX_PRODUCTS matrices of one width and group size, against one input, as one job.
    tritium_status (*multiply)(tri_multiplier *multiplier, const tri_codes *input,
                               const tri_product *products, size_t count, tritium_error *error);
    void (*destroy)(tri_multiplier *multiplier);
    const char *name;
    uint64_t cycles; // clock cycles so far, for a simulated core; otherwise 0
};

typedef tritium_status tri_multiplier_create_fn(const tri_multiplier_setup *setup,
                                                tri_multiplier **multiplier, tritium_error *error);

tri_multiplier_create_fn tri_cpu_multiplier_create;
tri_multiplier_create_fn tri_rtl_multiplier_create;  // only with TRITIUM_HAS_RTL
tri_multiplier_create_fn tri_cuda_multiplier_create; // only with TRITIUM_HAS_CUDA

// By name; NULL is "cpu". One that this build or machine lacks is an error.
tritium_status tri_multiplier_create(const char *name, const tri_multiplier_setup *setup,
                                     tri_multiplier **multiplier, tritium_error *error);
