// Compares the runtime with the oracle, and says where they first differ.
#pragma once

#include "tritium.h"

typedef struct tri_comparison {
    bool equal;
    uint64_t sums, logits; // how many of each were compared
    // Unless equal, a sentence that names the first layer, projection, token and row that differ.
    char difference[256];
} tri_comparison;

// Runs the tokens through the engine, on a sequence of its own, and through the oracle. The engine
// takes the last token by itself and the others in batches, so both kinds of kernel are used.
// A difference is a result, not an error. Keeps every sum: 2.7 MB a token for BitNet 2B4T.
tritium_status tri_oracle_compare(tritium_engine *engine, const tritium_token *tokens, size_t count,
                                  tri_comparison *comparison, tritium_error *error);
