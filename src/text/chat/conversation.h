// A list of chat messages that owns their text, with the template's kwargs. Start from {0}.
#pragma once

#include "text/chat/chat.h"

typedef struct tri_message {
    const char *role;
    char *content;
    size_t content_length;
    char *reasoning; // the template's `reasoning_content`; NULL without any
    size_t reasoning_length;
} tri_message;

typedef struct tri_conversation {
    tri_message *messages;
    size_t count;
    size_t capacity;
    json_t *kwargs; // an object, or NULL
} tri_conversation;

// Puts a message before message `index`. `role` is static; `content` is emptied even on failure.
tritium_status tri_conversation_insert(tri_conversation *conversation, size_t index,
                                       const char *role, tri_buffer *content, tritium_error *error);

// The same, at the end.
tritium_status tri_conversation_add(tri_conversation *conversation, const char *role,
                                    tri_buffer *content, tritium_error *error);

// Gives the last message its reasoning, if that is not empty. It is emptied even on failure.
tritium_status tri_conversation_add_reasoning(tri_conversation *conversation, tri_buffer *reasoning,
                                              tritium_error *error);

// Appends the assistant's message with both of its parts. Free the buffers after a failure.
tritium_status tri_conversation_add_reply(tri_conversation *conversation, tri_buffer *reasoning,
                                          tri_buffer *answer, tritium_error *error);

// Sets a template variable, such as enable_thinking. Takes `value`; NULL fails as out of memory.
tritium_status tri_conversation_set_kwarg(tri_conversation *conversation, const char *name,
                                          json_t *value, tritium_error *error);

void tri_conversation_remove(tri_conversation *conversation, size_t index, size_t count);
void tri_conversation_free(tri_conversation *conversation);

// Encodes the prompt for the next reply. Release `*tokens` with free.
tritium_status tri_conversation_encode(const tri_conversation *conversation,
                                       const tritium_tokenizer *tokenizer,
                                       const tritium_chat_options *options, tritium_token **tokens,
                                       size_t *count, tritium_error *error);

// Encodes the conversation with an empty turn of the user's after it: all but the last few tokens
// are a prefix of the next prompt, whatever the user says. They are worth prefilling early, because
// a rendered reply seldom encodes to the tokens that the model generated.
tritium_status tri_conversation_anticipate(tri_conversation *conversation,
                                           const tritium_tokenizer *tokenizer,
                                           const tritium_chat_options *options,
                                           tritium_token **tokens, size_t *count,
                                           tritium_error *error);

// ---- Thinking: the template's enable_thinking and reasoning_effort ----

// `think` is "on", "off" (or OpenAI's "none"), or the name of an effort. NULL changes nothing.
tritium_status tri_thinking_set(tri_conversation *conversation, const char *think,
                                tritium_error *error);

bool tri_think_means_off(const char *think);
bool tri_thinking_is_off(const tri_conversation *conversation);

// Fails if thinking or an effort is asked of a template that has no variable for it. Thinking can
// always be off, since the generation's options then allow no reasoning.
tritium_status tri_thinking_check(const tri_conversation *conversation,
                                  const tritium_tokenizer *tokenizer,
                                  const tritium_chat_options *options, tritium_error *error);
