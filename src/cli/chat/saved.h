// A conversation in a file: {"version": 1, "messages": [...]}, with messages as OpenAI has them.
#pragma once

#include "cli/chat/turn.h"

// Writes every turn, the forgotten ones too. It replaces no file but a saved conversation, and in a
// terminal another chat's only when asked twice.
tritium_status chat_save(chat_state *chat, const char *path, tritium_error *error);

// Replaces the conversation, or after a failure leaves it alone. Takes another program's messages
// too, with no version or as a bare list.
tritium_status chat_load(chat_state *chat, const char *path, tritium_error *error);
