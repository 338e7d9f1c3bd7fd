#include "text/grammar/masker.h"

#include <stdlib.h>

#include "base/memory.h"
#include "text/grammar/trie.h"
#include "text/tokenizer/blob.h"

enum { CACHED_STATES = 256, CACHED_MASKS = 64, MAX_FORCED_BYTES = 96 };

typedef struct transition {
    uint32_t from; // or TRI_NONE
    uint32_t to;
} transition;

// Both caches are direct-mapped by the number of the state.
struct tri_masker {
    const tritium_tokenizer *tokenizer;
    const tri_token_index *index;
    tri_byte_machine machine;
    transition transitions[CACHED_STATES][256];
    uint32_t mask_states[CACHED_MASKS];
    uint64_t masks[]; // each with a spare word, for the nodes where no token ends
};

tri_masker *tri_masker_create(const tritium_tokenizer *tokenizer, tri_byte_machine machine) {
    const tri_token_index *index = tri_token_index_of(tokenizer);
    if (!index) return NULL;
    tri_masker *masker =
        tri_alloc(1, sizeof *masker + CACHED_MASKS * (index->mask_words + 1) * sizeof(uint64_t));
    if (!masker) return NULL;
    masker->tokenizer = tokenizer;
    masker->index = index;
    masker->machine = machine;
    tri_masker_forget(masker);
    return masker;
}

void tri_masker_destroy(tri_masker *masker) {
    free(masker);
}

void tri_masker_forget(tri_masker *masker) {
    memset(masker->transitions, 0xFF, sizeof masker->transitions);
    memset(masker->mask_states, 0xFF, sizeof masker->mask_states);
}

static inline uint32_t step(tri_masker *masker, uint32_t state, uint8_t byte) {
    transition *known = &masker->transitions[state % CACHED_STATES][byte];
    if (known->from != state)
        *known = (transition){state, masker->machine.step(masker->machine.context, state, byte)};
    return known->to;
}

uint32_t tri_masker_read(tri_masker *masker, uint32_t state, tri_span text) {
    for (size_t i = 0; i < text.size && state != TRI_NONE; i++)
        state = step(masker, state, (uint8_t)text.data[i]);
    return state;
}

bool tri_masker_is_stuck(tri_masker *masker, uint32_t state) {
    for (unsigned byte = 0; byte <= UINT8_MAX; byte++)
        if (step(masker, state, (uint8_t)byte) != TRI_NONE) return false;
    return true;
}

// ---- Masks ----

// A prefix that tokens share is read once, and a refused prefix rules out its whole subtree.
static void walk(tri_masker *masker, tri_trie trie, uint32_t state, uint64_t *mask) {
    uint32_t states[TRI_MAX_TOKEN_BYTES + 1] = {state}; // by depth
    for (const tri_trie_node *node = trie.nodes; node < trie.nodes + trie.count;) {
        const uint32_t next = step(masker, states[node->depth], node->byte);
        if (next == TRI_NONE) {
            node += node->skip;
            continue;
        }
        states[node->depth + 1] = next;
        mask[node->token / 64] |= (uint64_t)1 << node->token % 64;
        node++;
    }
}

static void allow_plain(const tri_token_index *index, uint32_t room, uint64_t *mask) {
    memcpy(mask, index->plain_mask, index->mask_words * sizeof *mask);
    const uint32_t end = index->plain_counts[index->longest_plain];
    for (uint32_t i = index->plain_counts[tri_min(room, index->longest_plain)]; i < end; i++)
        mask[index->plain_tokens[i] / 64] &= ~((uint64_t)1 << index->plain_tokens[i] % 64);
}

static void compute_mask(tri_masker *masker, uint32_t state, uint64_t *mask) {
    const tri_token_index *index = masker->index;
    uint32_t room;
    if (masker->machine.is_in_free_text(masker->machine.context, state, &room)) {
        allow_plain(index, room, mask);
    } else {
        memset(mask, 0, index->mask_words * sizeof *mask);
        walk(masker, index->plain, state, mask);
    }
    walk(masker, index->others, state, mask);
}

bool tri_masker_mask(tri_masker *masker, uint32_t state, uint64_t *mask, size_t vocab_size) {
    const size_t slot = state % CACHED_MASKS, words = masker->index->mask_words;
    uint64_t *cached = masker->masks + slot * (words + 1);
    if (masker->mask_states[slot] != state) compute_mask(masker, state, cached);
    masker->mask_states[slot] = state;
    uint64_t any = 0;
    for (size_t i = 0; i < tri_ceil_div(vocab_size, 64); i++) {
        mask[i] = i < words ? cached[i] : 0;
        if (i == vocab_size / 64) mask[i] &= ((uint64_t)1 << vocab_size % 64) - 1;
        any |= mask[i];
    }
    return any;
}

// ---- Forced text ----

// Takes the step if just one byte may come next.
static bool take_only_byte(tri_masker *masker, uint32_t *state, char *only) {
    uint32_t next = TRI_NONE;
    for (unsigned byte = 0; byte <= UINT8_MAX; byte++) {
        const uint32_t after = step(masker, *state, (uint8_t)byte);
        if (after == TRI_NONE) continue;
        if (next != TRI_NONE) return false;
        next = after;
        *only = (char)byte;
    }
    *state = next;
    return next != TRI_NONE;
}

size_t tri_masker_forced_tokens(tri_masker *masker, uint32_t state, tritium_token *tokens,
                                size_t max_count) {
    char bytes[MAX_FORCED_BYTES];
    tri_span text = {bytes, 0};
    while (max_count > 0 && text.size < sizeof bytes &&
           take_only_byte(masker, &state, &bytes[text.size]))
        text.size++;
    size_t count = 0;
    for (size_t size = text.size; size > 0 && count < max_count;) {
        const tritium_token token =
            tri_find_mergeable(masker->tokenizer, (tri_span){text.data, size});
        if (token == TRI_NO_TOKEN) {
            size--;
            continue;
        }
        tokens[count++] = token;
        text = tri_span_from(text, size);
        size = text.size;
    }
    return count;
}
