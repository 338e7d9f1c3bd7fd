// What a benchmark needs of a generation beyond the public API.
#pragma once

#include "tritium.h"

// Makes `tokens` the reply. Each real choice is still computed, and then set aside: a random model
// soon repeats itself, which would flatter the screen. Unless `drafts` is NULL, it holds a guess at
// each of `tokens`, and every draft is taken from it and is as long as the `draft` option allows.
// Call it before the first step. The reply ends with the last of `tokens`. Both arrays must outlive
// the generation.
tritium_status tri_generation_force(tritium_generation *generation, const tritium_token *tokens,
                                    size_t count, const tritium_token *drafts,
                                    tritium_error *error);

// Totals over a generation. Where the full head was read, every row counts as exact.
typedef struct tri_head_counts {
    uint64_t positions;    // for which logits were needed
    uint64_t rows_refined; // read in the screen's second stage; positions that share a row split it
    uint64_t rows_exact;
} tri_head_counts;

tri_head_counts tri_generation_head_counts(const tritium_generation *generation);
