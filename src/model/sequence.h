// A sequence: the tokens processed so far, with their KV cache and recurrent state.
#pragma once

#include "model/engine.h"

struct tritium_sequence {
    tritium_engine *engine;
    tritium_token *tokens; // room for the engine's context
    size_t length;
    tri_kv_cache kv;
    tri_state state;         // may cover fewer than `length` tokens; the next pass then catches up
    tri_block *next_state;   // during a pass: the block that it writes
    tritium_sequence *draft; // the draft engine's, made when first needed; it may lag behind
    bool has_prompt_cache;   // so its prompts are likely to come again, with other endings
};

// Whether these tokens may follow the first `kept`: they are in the vocabulary and fit the context.
tritium_status tri_sequence_check_tokens(const tritium_sequence *sequence, size_t kept,
                                         const tritium_token *tokens, size_t count,
                                         tritium_error *error);

static inline size_t tri_common_prefix(const tritium_token *a, size_t a_count,
                                       const tritium_token *b, size_t b_count) {
    size_t length = 0;
    while (length < a_count && length < b_count && a[length] == b[length]) length++;
    return length;
}

// What tri_sequence_rewind would return.
size_t tri_sequence_reach(const tritium_sequence *sequence, size_t count);

// Keeps as many of the first `count` tokens as need not be computed again, and returns how many.
// Without recurrent state that is all of them.
size_t tri_sequence_rewind(tritium_sequence *sequence, size_t count);

// Lets any sequence of the engine come back to this point, or to one of the last `revocable`
// tokens of the latest segment, while memory allows.
void tri_sequence_snapshot(tritium_sequence *sequence);

// New tokens for one sequence.
typedef struct tri_segment {
    tritium_sequence *sequence;
    const tritium_token *tokens;
    size_t count;
    size_t outputs;   // how many of the last tokens need an output
    size_t revocable; // how many of the sequence's last tokens may then be cut off at no cost
} tri_segment;

// Appends each segment to its sequence in one pass: at most engine->batch tokens in all, and no
// sequence twice. `*hidden` is as for tri_forward. After an error every sequence has its old
// tokens.
tritium_status tri_sequences_advance(tritium_engine *engine, const tri_segment *segments,
                                     size_t count, const float **hidden, tritium_error *error);

// The `revocable` of a segment that ends `left` tokens before a snapshot.
static inline size_t tri_revocable_before(size_t left) {
    return TRI_MAX_PENDING - tri_min(left, TRI_MAX_PENDING);
}
