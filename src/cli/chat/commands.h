// What a line of the chat means: a command such as /retry, or a message for the model.
#pragma once

#include "cli/chat/settings.h"

// Whether the text begins with one of the commands.
bool chat_is_command(const char *text);

// Carries out a command, or has the model answer. It may write to `line`. A command
// that cannot be done gets a note, and is no error.
tritium_status chat_obey(chat_state *chat, chat_settings *settings, tri_buffer *line, bool *leave,
                         tritium_error *error);
