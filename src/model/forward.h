// One pass over the weights, for the new tokens of one or more sequences.
#pragma once

#include "model/engine.h"

typedef struct tri_segment {
    tritium_sequence *sequence;
    const tritium_token *tokens;
    size_t count;
    size_t outputs; // how many of the last tokens need an output
} tri_segment;

// Appends each segment to its sequence: at most engine->batch tokens in all, and no sequence twice.
// `*hidden` is [all outputs, in order][config->hidden], normalised and ready for the head, and is
// valid until the next pass. After an error every sequence is as it was.
tritium_status tri_forward(tritium_engine *engine, const tri_segment *segments, size_t count,
                           const float **hidden, tritium_error *error);
