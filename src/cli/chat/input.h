// What the user types, cut into messages: from the line editor, or plain lines from a pipe.
#pragma once

#include "base/buffer.h"

typedef struct chat_input chat_input;

typedef enum chat_entry { CHAT_MESSAGE, CHAT_INTERRUPTED, CHAT_ENDED, CHAT_FAILED } chat_entry;

// `history_path` is NULL to remember lines for this run only. Close it after a failure too.
tritium_status chat_input_open(const char *history_path, chat_input **input, tritium_error *error);
void chat_input_close(chat_input *input);

bool chat_input_is_interactive(const chat_input *input);

// Appends one line, a paste, or all the lines between two of """, without the last line's end.
// `error` goes with CHAT_FAILED.
chat_entry chat_input_read(chat_input *input, tri_buffer *message, tritium_error *error);
