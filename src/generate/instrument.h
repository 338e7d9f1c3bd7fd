// How a tool steers and measures a generation, beyond the public API.
#pragma once

#include "tritium.h"

// Replacements for two decisions of a generation; NULL keeps the usual one. `index` counts the
// reply's tokens from 0, and every token given must be in the vocabulary.
typedef struct tri_generation_hooks {
    void *context;
    // Writes at most `most` guesses, the first for token `index`, and returns how many.
    size_t (*draft)(void *context, size_t index, tritium_token *guesses, size_t most);
    // Returns the token to take, given the one that the sampler chose.
    tritium_token (*choose)(void *context, size_t index, tritium_token sampled);
} tri_generation_hooks;

// Call it before the first step. The context must outlive the generation.
void tri_generation_set_hooks(tritium_generation *generation, tri_generation_hooks hooks);

// Totals over a generation. Where the full head was read, every row counts as exact.
typedef struct tri_head_counts {
    uint64_t positions;    // for which logits were needed
    uint64_t rows_refined; // read in the screen's second stage; positions that share a row split it
    uint64_t rows_exact;
} tri_head_counts;

tri_head_counts tri_generation_head_counts(const tritium_generation *generation);
