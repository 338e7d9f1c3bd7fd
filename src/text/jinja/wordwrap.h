// Breaks a line of text where Python's textwrap does.
#pragma once

#include "text/jinja/value.h"

typedef struct tri_wordwrap_style {
    size_t width; // in characters; at least 1
    bool break_long_words, break_on_hyphens;
} tri_wordwrap_style;

// `text` has no line breaks. Gives strings.
tri_list tri_wordwrap(tri_jinja *j, tri_str text, tri_wordwrap_style style);
