// The log probabilities of one choice, gathered as text in either route's layout. Start from {0}.
#pragma once

#include "server/request/request.h"
#include "text/stream.h"

typedef struct tri_logprobs {
    tri_buffer tokens; // for a chat, whole entries; the other lists stay empty
    tri_buffer logprobs;
    tri_buffer tops;
    tri_buffer offsets;

    tri_text_stream *decoder; // counts the characters of the prompt and the reply so far
    size_t characters;
    size_t skipped; // bytes that decoding drops from the prompt's start
} tri_logprobs;

// For /v1/completions, whose offsets count from the start of the prompt. `text_size` is the length
// of the prompt when decoded. Unless `scored`, its tokens will not be added one by one.
void tri_logprobs_start_prompt(tri_logprobs *scores, const tritium_tokenizer *tokenizer,
                               const tri_prompt *prompt, size_t text_size, bool scored);

void tri_logprobs_add(tri_logprobs *scores, bool chat, const tritium_tokenizer *tokenizer,
                      const tritium_piece *piece);

// Appends the `logprobs` object for the tokens added since the last call.
void tri_logprobs_flush(tri_logprobs *scores, bool chat, tri_buffer *out);
void tri_logprobs_free(tri_logprobs *scores);
