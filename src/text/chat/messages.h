// From OpenAI's messages, with their names and parts, to those that every chat template takes.
#pragma once

#include <jansson.h>

#include "tritium.h"

typedef enum tri_other_shapes {
    TRI_REFUSE_OTHER_SHAPES, // and drop unknown fields
    TRI_KEEP_OTHER_SHAPES    // and unknown fields, since a template may read them
} tri_other_shapes;

// Appends each message to `turns`, with its content as one string.
tritium_status tri_messages_flatten(const json_t *messages, tri_other_shapes others, json_t *turns,
                                    tritium_error *error);

// As tri_chat_encode. Clients send several system messages, anywhere; if the template refuses that,
// as Bonsai 2's does, they are joined into one at the start of the request's `messages`.
tritium_status tri_messages_encode(const tritium_tokenizer *tokenizer,
                                   const tritium_chat_options *options, json_t *request,
                                   tritium_token **tokens, size_t *count, tritium_error *error);
