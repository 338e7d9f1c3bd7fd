// GGUF does not keep the parameters of llama3 RoPE scaling but their effect: a tensor with one
// divisor for each pair's frequency.
#pragma once

#include "model/config.h"

#define TRI_GGUF_ROPE_FREQS "rope_freqs.weight"

// Fills head_dim / 2 divisors.
void tri_rope_freqs_compute(const tri_rope_config *rope, size_t head_dim, float *divisors);

// Finds, for the theta in `rope`, the scaling that gives these divisors. False when none does.
bool tri_rope_freqs_fit(const float *divisors, size_t head_dim, tri_rope_config *rope);
