// Writing JSON as text. Building replies as trees would take many times the memory.
#pragma once

#include "base/buffer.h"

// Appends any bytes as a JSON string, with U+FFFD for what is not UTF-8.
void tri_quote(tri_buffer *out, const char *bytes, size_t size);
void tri_quote_string(tri_buffer *out, const char *text);

// Appends a comma, unless `list` is empty or has just been opened with a bracket.
void tri_append_comma(tri_buffer *list);

// Appends `part` to `out`, a failure included, and empties it.
void tri_move_text(tri_buffer *out, tri_buffer *part);
