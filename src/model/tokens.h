// The steps of a pass that treat each token by itself.
#pragma once

#include "model/forward.h"

// Gives each token of the segments its place and its angles, and x = its embedding.
void tri_embed(tritium_engine *engine, const tri_segment *segments, size_t count);

// Rotates the q and k just projected, keeps q for attention, and stores k and v in the caches.
tritium_status tri_rotate_and_store(tritium_engine *engine, tritium_error *error);

// Drops from the pass the tokens whose output nobody wants.
void tri_keep_outputs(tritium_engine *engine, const tri_segment *segments, size_t count);

// x = norm(x)
tritium_status tri_normalise_residual(tritium_engine *engine, const tri_norm *norm,
                                      tritium_error *error);
