// The angles of the rotary position embedding.
#pragma once

#include "model/config.h"

// One for each pair of a head: [head_dim / 2].
void tri_rope_frequencies(const tri_config *config, float *frequencies);

// The cosines of a position's `pairs` angles, then their sines.
void tri_rope_rotation(const float *frequencies, size_t pairs, size_t position, float *rotation);
