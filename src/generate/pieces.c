#include "generate/pieces.h"

#include <math.h>

// Offsets, since the buffers move as they grow.
typedef struct record {
    tritium_piece piece;
    size_t text_offset, top_offset;
} record;

static size_t record_count(const tri_pieces *pieces) {
    return pieces->records.size / sizeof(record);
}

tritium_status tri_pieces_add(tri_pieces *pieces, tritium_token token, tri_piece_kind kind,
                              const tri_buffer *text, const tri_call_delta *call,
                              const tri_logprobs *scores, tritium_error *error) {
    if (pieces->read == record_count(pieces)) {
        tri_buffer_truncate(&pieces->records, 0);
        tri_buffer_truncate(&pieces->texts, 0);
        tri_buffer_truncate(&pieces->tops, 0);
        pieces->read = 0;
    }
    const record added = {.piece = {.token = token,
                                    .in_prompt = kind == TRI_PROMPT_PIECE,
                                    .in_reasoning = kind == TRI_REASONING_PIECE,
                                    .text_length = text ? text->size : 0,
                                    .logprob = scores ? scores->logprob : NAN,
                                    .top_count = scores ? scores->top_count : 0,
                                    .call_name = call ? call->name : NULL,
                                    .arguments_length = call ? call->arguments.size : 0},
                          .text_offset = pieces->texts.size,
                          .top_offset = pieces->tops.size};
    if (text && text->size > 0) tri_buffer_append(&pieces->texts, text->data, text->size + 1);
    if (call && call->arguments.size > 0)
        tri_buffer_append(&pieces->texts, call->arguments.data, call->arguments.size + 1);
    if (scores && scores->top_count > 0)
        tri_buffer_append(&pieces->tops, scores->top, scores->top_count * sizeof *scores->top);
    const bool stored = !(text && text->failed) && !pieces->texts.failed && !pieces->tops.failed;
    if (stored) tri_buffer_append(&pieces->records, &added, sizeof added);
    if (!stored || pieces->records.failed) return TRI_NO_MEMORY(error, "the reply");
    return TRITIUM_OK;
}

const tritium_piece *tri_pieces_read(tri_pieces *pieces) {
    if (pieces->read == record_count(pieces)) return NULL;
    record next;
    memcpy(&next, pieces->records.data + pieces->read++ * sizeof next, sizeof next);
    tritium_piece *piece = &pieces->current;
    *piece = next.piece;
    piece->text = piece->text_length > 0 ? pieces->texts.data + next.text_offset : "";
    const size_t after_text = next.text_offset + piece->text_length + (piece->text_length > 0);
    piece->arguments = piece->arguments_length > 0 ? pieces->texts.data + after_text : "";
    if (piece->top_count > 0) piece->top = (const void *)(pieces->tops.data + next.top_offset);
    return piece;
}

void tri_pieces_free(tri_pieces *pieces) {
    tri_buffer_free(&pieces->records);
    tri_buffer_free(&pieces->texts);
    tri_buffer_free(&pieces->tops);
}
