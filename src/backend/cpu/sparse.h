// One token's products around a squared ReLU, which skip the weights that would multiply its zeros.
// The matrices have one scale. docs/numerics.md says why no result changes.
#pragma once

#include "backend/multiplier.h"

typedef struct tri_sparse tri_sparse; // the threads' memory

// For matrices of up to `widest` rows and columns, and a set that has sparse kernels. NULL when
// memory runs out.
tri_sparse *tri_sparse_create(const tri_kernels *kernels, tri_pool *pool, size_t widest);
void tri_sparse_destroy(tri_sparse *sparse); // accepts NULL

// With fewer zeros than a quarter, reading everything in order is as fast.
static inline bool tri_sparse_pays(size_t zeros, size_t total) {
    return 4 * zeros >= total;
}

// Both need every callback of `fusion`. Its `deliver` is given the worker that quantised the input,
// which need not be the calling one.

// The products of gate and up, in that order. Where gate's sum is not positive, up's may be left 0.
// Returns how many were.
size_t tri_sparse_gate_and_up(tri_sparse *sparse, const tri_product products[2],
                              const tri_fusion *fusion);

// The product, from its matrix's transpose. Returns how many columns had a code of 0.
size_t tri_sparse_down(tri_sparse *sparse, const tri_product *product,
                       const tri_ternary *transposed, const tri_fusion *fusion);
