// Reads a paste as text, whatever keys it seems to hold, and puts it into the entry being edited.
//
// libedit cannot draw an entry that is taller than the screen. So a long paste is shown as a label,
// such as [Paste 1: 60 lines], for which its text is put back once the entry is accepted.
#pragma once

#include <histedit.h>

#include "base/buffer.h"

// The long pastes of one entry. Start from {0}.
typedef struct chat_pastes {
    tri_buffer held; // each one's label and then its text, both ending with a NUL
    unsigned count;
} chat_pastes;

// After the terminal's mark for the start of a paste, up to its mark for the end.
void chat_paste_read_marked(chat_pastes *pastes, EditLine *line);

// After the key `enter`, whatever text follows at once. Returns whether its last line was ended.
// `*key` is a key that came after it, such as Ctrl-D, or 0.
bool chat_paste_read_unmarked(chat_pastes *pastes, EditLine *line, wchar_t enter, wchar_t *key);

// Appends `edited` to `entry` with the pastes in their labels' places.
void chat_pastes_expand(const chat_pastes *pastes, const char *edited, tri_buffer *entry);

void chat_pastes_free(chat_pastes *pastes);
