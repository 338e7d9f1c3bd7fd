// Prompt-lookup drafting: finds where the context's ending occurred before, and guesses that the
// same tokens will follow.
//
// It guesses one token ahead at every step, which costs nothing, and so learns how often a match of
// each length is right before it puts one in a batch. No timings are used, so a run can be
// repeated exactly.
#pragma once

#include "tritium.h"

enum { TRI_MATCH_CLASSES = 6 };

typedef struct tri_drafter {
    size_t source; // where the guess for the next token stands in the context
    size_t match;  // how many tokens before it equal the context's last; 0 for no guess
    float hit_rate[TRI_MATCH_CLASSES];
    float time_budget; // the time that rejected drafts may still waste, in one-token passes
} tri_drafter;

tri_drafter tri_drafter_start(const tritium_token *tokens, size_t length);

// Learns from the last of `tokens`, which has just been chosen, and whether it was in a draft.
void tri_drafter_observe(tri_drafter *drafter, const tritium_token *tokens, size_t length,
                         bool accepted);

// Writes a draft of at most `most` tokens after the first `length`, and returns its size.
// `replies` share the pass, this one included.
size_t tri_drafter_propose(tri_drafter *drafter, tritium_token *tokens, size_t length, size_t most,
                           size_t replies);
