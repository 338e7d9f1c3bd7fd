// Breaks text that arrives in pieces into lines, between words. Markdown's code blocks are left as
// they are, so that they can be copied from the terminal.
#pragma once

#include "text/span.h"

// Start from {0}.
typedef struct cli_wrap {
    tri_buffer held;      // blanks, and then a word that may not be whole yet
    size_t blanks;        // bytes of it
    size_t column, width; // where that begins on the screen, and what it takes there
    bool line_has_word, in_code;
} cli_wrap;

// Appends to `out` what can be shown of the text so far. `text` is whole UTF-8 characters.
void cli_wrap_add(cli_wrap *wrap, tri_span text, size_t columns, tri_buffer *out);

// Appends the rest, and makes it ready for another text at the start of a line.
void cli_wrap_end(cli_wrap *wrap, size_t columns, tri_buffer *out);
