// A list of chat messages that owns their text. Start from {0}.
#pragma once

#include "base/buffer.h"

typedef struct tri_conversation {
    tritium_message *messages;
    size_t count;
    size_t capacity;
} tri_conversation;

// Puts a message before message `index`. `role` is static; `content` is emptied even on failure.
tritium_status tri_conversation_insert(tri_conversation *conversation, size_t index,
                                       const char *role, tri_buffer *content, tritium_error *error);

// The same, at the end.
tritium_status tri_conversation_add(tri_conversation *conversation, const char *role,
                                    tri_buffer *content, tritium_error *error);

void tri_conversation_remove(tri_conversation *conversation, size_t index, size_t count);
void tri_conversation_free(tri_conversation *conversation);

// Encodes the conversation with an empty turn of the user's after it: all but the last few tokens
// begin the next prompt, whatever the user says. They are worth reading ahead of time, because a
// template seldom spells a past reply with the tokens that the model chose for it.
tritium_status tri_conversation_anticipate(tri_conversation *conversation,
                                           const tritium_tokenizer *tokenizer,
                                           const char *template_name, tritium_token **tokens,
                                           size_t *count, tritium_error *error);
