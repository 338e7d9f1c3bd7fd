// The pieces that a generation has made and its caller has not yet read. Start from {0}.
#pragma once

#include "base/buffer.h"
#include "generate/chooser.h"
#include "text/tools/calls.h"

typedef struct tri_pieces {
    tri_buffer records, texts, tops;
    size_t read;
    tritium_piece current;
} tri_pieces;

typedef enum tri_piece_kind {
    TRI_PROMPT_PIECE,
    TRI_REASONING_PIECE,
    TRI_ANSWER_PIECE
} tri_piece_kind;

// `text`, `call` and `scores` may be NULL. A call's name is not copied.
tritium_status tri_pieces_add(tri_pieces *pieces, tritium_token token, tri_piece_kind kind,
                              const tri_buffer *text, const tri_call_delta *call,
                              const tri_logprobs *scores, tritium_error *error);

// The oldest, or NULL. Valid until the next call of any of these.
const tritium_piece *tri_pieces_read(tri_pieces *pieces);

void tri_pieces_free(tri_pieces *pieces);
