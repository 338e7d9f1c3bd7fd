// Where the CPU backend's ternary products run: its own kernels, the simulated core, or an FPGA.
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

typedef struct tri_interval {
    size_t first, end;
} tri_interval;

typedef struct tri_piece {
    tri_interval rows, tokens;
} tri_piece;

// The work before and after a product, fused into the product's parallel loop.
typedef struct tri_fusion {
    // Unless NULL, each thread quantises the single token for itself, which is faster than waiting
    // for another to. It returns NULL when the input is not finite.
    const tri_codes *(*make_codes)(void *context, size_t worker);
    // Unless NULL, follows each piece of each product, while its results are in cache.
    void (*deliver)(void *context, size_t product, tri_piece piece, size_t worker);
    void *context;
} tri_fusion;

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
    // The same with fused work; NULL for a multiplier that does not run on the thread pool.
    void (*multiply_fused)(tri_multiplier *multiplier, const tri_codes *input,
                           const tri_product *products, size_t count, const tri_fusion *fusion);
    void (*destroy)(tri_multiplier *multiplier);
    const char *name;
    uint64_t cycles;                 // clock cycles so far, for rtl and fpga; otherwise 0
    uint64_t starved_cycles, starts; // for fpga: those spent waiting for memory; its starts
};

// For hardware that gives each group's sum: applies the scales to one token's sums of some rows, in
// the order of numerics.md, and sets or adds to the product's values. The sums lie as
// [rows][groups], each `stride` after the last.
void tri_join_group_sums(const tri_product *product, const tri_codes *input, size_t token,
                         tri_interval rows, const int16_t *sums, size_t stride);

typedef tritium_status tri_multiplier_create_fn(const tri_multiplier_setup *setup,
                                                tri_multiplier **multiplier, tritium_error *error);

tri_multiplier_create_fn tri_cpu_multiplier_create;
tri_multiplier_create_fn tri_fpga_multiplier_create;
tri_multiplier_create_fn tri_rtl_multiplier_create; // only with TRITIUM_HAS_RTL

// By name; NULL is "cpu". One that this build or machine lacks is an error.
tritium_status tri_multiplier_create(const char *name, const tri_multiplier_setup *setup,
                                     tri_multiplier **multiplier, tritium_error *error);
