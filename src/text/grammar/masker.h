// Computes which tokens may come next, for any state machine that reads bytes and numbers its
// states, such as the JSON parser. Transitions and masks are cached by state.
#pragma once

#include "text/grammar/intern.h"

typedef struct tri_byte_machine {
    void *context;
    // The next state, or TRI_NONE for a byte that is refused.
    uint32_t (*step)(void *context, uint32_t state, uint8_t byte);
    // Whether the plain tokens (see trie.h) that may come next are just those of at most `*room`
    // characters. False is always safe, and costs a walk through them.
    bool (*is_in_free_text)(void *context, uint32_t state, uint32_t *room);
} tri_byte_machine;

typedef struct tri_masker tri_masker;

// NULL when memory runs out. The tokenizer must outlive it.
tri_masker *tri_masker_create(const tritium_tokenizer *tokenizer, tri_byte_machine machine);
void tri_masker_destroy(tri_masker *masker);

// Empties the caches. Call it when the machine has failed, or has renumbered its states.
void tri_masker_forget(tri_masker *masker);

// The state after the text, or TRI_NONE.
uint32_t tri_masker_read(tri_masker *masker, uint32_t state, tri_span text);

// Whether no byte may come next.
bool tri_masker_is_stuck(tri_masker *masker, uint32_t state);

// Fills ceil(vocab_size / 64) words with a bit for each token that may come next. False if none
// may.
bool tri_masker_mask(tri_masker *masker, uint32_t state, uint64_t *mask, size_t vocab_size);

// Spells the text that must come next, if anything does, in at most `max_count` tokens, and returns
// how many. It takes the longest tokens, as a model usually does.
size_t tri_masker_forced_tokens(tri_masker *masker, uint32_t state, tritium_token *tokens,
                                size_t max_count);
