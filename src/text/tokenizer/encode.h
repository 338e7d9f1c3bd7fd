// Encoding text, with more options than tritium_tokenize has, and the two searches that it uses.
// For src/text only.
#pragma once

#include "text/tokenizer/blob.h"

typedef struct tri_range {
    size_t start, end;
} tri_range;

typedef struct tri_encoding {
    tri_span text;
    bool bos;               // begin with BOS, which the tokenizer must have
    bool special;           // recognise special tokens' names,
    const tri_range *plain; // but for those that touch one of these ascending ranges
    size_t plain_count;
} tri_encoding;

// Release `*tokens` with free.
tritium_status tri_encode(const tritium_tokenizer *tokenizer, const tri_encoding *encoding,
                          tritium_token **tokens, size_t *count, tritium_error *error);

// ---- Special and added tokens in a text (added.c) ----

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

// ---- Byte-pair encoding of one piece (bpe.c) ----

// Scratch that is kept from piece to piece. Start from {0}.
typedef struct tri_bpe {
    tri_buffer symbols;
    tri_buffer queue;
} tri_bpe;

// Appends to `tokens`, whose failure the caller checks. The piece is under 4 GiB.
tritium_status tri_bpe_encode(tri_bpe *scratch, const tritium_tokenizer *tokenizer, tri_span piece,
                              tri_buffer *tokens, tritium_error *error);
void tri_bpe_free(tri_bpe *scratch);
