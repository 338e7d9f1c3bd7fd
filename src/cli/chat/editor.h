// The line editor, libedit, with its history and its keys.
#pragma once

#include "base/buffer.h"

typedef struct chat_editor chat_editor;

// How an entry came to have several lines.
typedef enum chat_lines {
    CHAT_TYPED,  // Alt-Enter, the history, or a paste that the terminal marked as one
    CHAT_AT_ONCE // they came together unmarked: a paste, or what a program or a fast typist sent
} chat_lines;

// `history_path` is NULL to remember entries for this run only. Close it after a failure too.
tritium_status chat_editor_open(const char *history_path, chat_editor **opened,
                                tritium_error *error);
void chat_editor_close(chat_editor *editor);

// Fills the empty `entry`, with its last line's end. It stays empty at the end of the input, or if
// the user abandons the entry with Ctrl-C, when it returns false.
bool chat_editor_read(chat_editor *editor, const char *prompt, tri_buffer *entry,
                      chat_lines *lines);
