// Byte-pair encoding of one piece, in O(n log n).
#pragma once

#include "text/tokenizer/blob.h"

// Scratch that is kept from piece to piece. Start from {0}.
typedef struct tri_bpe {
    tri_buffer symbols;
    tri_buffer queue;
} tri_bpe;

// Appends to `tokens`, whose failure the caller checks. The piece is under 4 GiB.
tritium_status tri_bpe_encode(tri_bpe *scratch, const tritium_tokenizer *tokenizer, tri_span piece,
                              tri_buffer *tokens, tritium_error *error);
void tri_bpe_free(tri_bpe *scratch);
