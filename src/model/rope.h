// The rotary position embedding: its settings, and the angles that they give.
#pragma once

#include "base/json.h"
#include "model/config.h"

// Fills `config->rope`, once the family and the sizes are known.
tritium_status tri_rope_config_read(const json_t *root, tri_config *config, tritium_error *error);

// One for each rotated pair: [rope->dim / 2].
void tri_rope_frequencies(const tri_rope_config *rope, float *frequencies);

// What multiplies every cosine and sine.
static inline double tri_rope_amplitude(const tri_rope_config *rope) {
    return rope->scaling == TRI_ROPE_YARN ? rope->attention_factor : 1;
}
