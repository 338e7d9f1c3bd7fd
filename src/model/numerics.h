// The three numerics modes of docs/numerics.md, and which of them a model can use.
#pragma once

#include "model/weights.h"

// The widest input of a gated MLP for which relu(gate)^2 * up fits an i64: (128 n)^3 < 2^63.
enum { TRI_INTMLP_MAX_HIDDEN = 16383 };

const char *tri_numerics_name(tri_numerics numerics);

// By name; NULL is the highest mode that the model allows. One that it does not is an error.
tritium_status tri_numerics_choose(const char *name, const tri_config *config,
                                   const tri_weights *weights, tri_numerics *numerics,
                                   tritium_error *error);
