// Finds special and added tokens by name in a text.
#pragma once

#include "text/tokenizer/blob.h"

typedef struct tri_added_search {
    const tritium_tokenizer *tokenizer;
    tri_blob_section section;
    size_t special_within;   // a special token's name counts only if it is no longer than this
    bool normalised;         // also take tokens that are meant to be sought after the normaliser
    bool normalised_special; // or only the special ones among them
} tri_added_search;

// Whether a word character touches the bytes from `start` to `end` of the text, on either side.
bool tri_added_is_inside_word(tri_span text, size_t start, size_t end);

// The token with the longest name that `text` starts with, or NULL.
const tri_added_token *tri_added_longest(const tri_added_search *search, tri_span text);
