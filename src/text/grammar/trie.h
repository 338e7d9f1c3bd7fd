// The texts of a vocabulary as tries, laid out for a walk from the first node to the last.
//
// A token is *plain* if any JSON string could hold it as it is: it has only whole characters, and
// no quote, backslash or control. Nearly all are, and in free text they need no walk.
#pragma once

#include "tritium.h"

// A byte of text. A node's descendants follow it.
typedef struct tri_trie_node {
    uint32_t token; // that ends here, or else `64 * mask_words`
    uint32_t skip;  // how far it is to the first node that is no descendant
    uint16_t depth; // how many bytes come before it
    uint8_t byte;
} tri_trie_node;

typedef struct tri_trie {
    const tri_trie_node *nodes;
    size_t count;
} tri_trie;

typedef struct tri_token_index {
    size_t mask_words;
    tri_trie plain, others;
    const uint64_t *plain_mask;
    const uint32_t *plain_tokens; // the shortest first
    const uint32_t *plain_counts; // by a number of characters: how many tokens have no more
    size_t longest_plain;         // in characters
} tri_token_index;

// It is made on first use, by any thread, and belongs to the tokenizer. NULL when memory runs out.
const tri_token_index *tri_token_index_of(const tritium_tokenizer *tokenizer);
