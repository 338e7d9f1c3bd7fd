// Turns one prediction of a pass into a piece: a score for the prompt, or the reply's next token.
#pragma once

#include "generate/generation.h"

bool tri_is_stop_token(const tritium_generation *generation, tritium_token token);

// Whether a prediction's logits are still of use, and whether they are needed in full.
bool tri_prediction_is_wanted(const tri_prediction *prediction);
bool tri_prediction_needs_full_head(const tri_prediction *prediction);

// Scores a token of the prompt, or chooses one of the reply, from position `slot` of the chooser's
// logits. What the sequence has read of a draft that turns out wrong is forgotten.
tritium_status tri_prediction_use(const tri_prediction *prediction, size_t slot,
                                  tritium_error *error);
