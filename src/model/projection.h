// Ternary projections of all the tokens of a pass, and the steps on either side of them.
#pragma once

#include "model/workspace.h"

// Projects norm(input) through up to TRI_MAX_PRODUCTS matrices of one width. `projections` ends
// with NULL, and the results are the workspace's `projected`, in the same order.
tritium_status tri_project(tritium_engine *engine, const float *input, const tri_norm *norm,
                           const tri_projection *const *projections, tritium_error *error);

// Projects norm(activation(gate) * up), where gate and up are the last results.
tritium_status tri_project_gated(tritium_engine *engine, const tri_norm *norm,
                                 const tri_projection *down, tritium_error *error);

// x += the last result.
void tri_add_to_residual(tritium_engine *engine);

// One token's values of a result.
static inline void tri_projected_values(const tritium_engine *engine, const tri_projected *result,
                                        size_t token, float *values) {
    engine->kernels->row->scale(result->sums + token * result->width, result->scales[token],
                                result->width, values);
}
