// A sequence: the tokens read so far, and their keys and values.
#pragma once

#include "model/engine.h"
#include "model/kv_cache.h"

struct tritium_sequence {
    tritium_engine *engine;
    tritium_token *tokens; // room for the engine's context
    size_t length;
    tri_kv_cache cache;
};

// Whether these tokens may follow the first `kept`: they are in the vocabulary and fit the context.
tritium_status tri_sequence_admit(const tritium_sequence *sequence, size_t kept,
                                  const tritium_token *tokens, size_t count, tritium_error *error);
