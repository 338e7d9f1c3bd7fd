// Encoding, for callers inside src/text that know more than tritium_tokenize can be told.
#pragma once

#include "text/tokenizer/tokenizer.h"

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
