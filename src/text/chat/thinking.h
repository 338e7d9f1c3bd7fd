// Whether a reply is to think, and how hard: the template's enable_thinking and reasoning_effort.
#pragma once

#include "text/chat/conversation.h"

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
