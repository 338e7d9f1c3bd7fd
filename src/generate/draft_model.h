// Guesses the next tokens with the engine's draft model. It samples with the reply's own options
// and noise, so where the two models nearly agree they choose the same token, greedy or not.
//
// How far to guess follows from the share of guesses that were right, and from the two models'
// sizes. No timings are used, so a run can be repeated exactly.
#pragma once

#include "generate/chooser.h"

typedef struct tri_draft_model {
    float hit_rate;
    size_t first, count; // the position and length of the last draft
    tritium_token guesses[TRI_MAX_POSITIONS];
    size_t resume_at, pause; // drafting resumes at this length; the last pause's length
} tri_draft_model;

tri_draft_model tri_draft_model_start(void);

// A draft is written to `tokens` after the first `length`. `replies` share the pass.
typedef struct tri_draft_request {
    tritium_sequence *sequence;
    const tritium_generation_options *options;
    tritium_token *tokens;
    size_t length, prompt_length;
    size_t most, replies;
} tri_draft_request;

// `*count` is the draft's size.
tritium_status tri_draft_model_propose(tri_draft_model *drafter, const tri_draft_request *request,
                                       size_t *count, tritium_error *error);
