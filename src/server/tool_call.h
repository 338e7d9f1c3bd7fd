// Takes {"name": "f", "arguments": ...} apart as it arrives. The schema has already held the text
// to that form, so nothing is checked here. Start from {0}.
#pragma once

#include "base/buffer.h"

enum { TRI_MAX_TOOL_NAME = 64 };

typedef struct tri_tool_call {
    char name[TRI_MAX_TOOL_NAME + 1];
    bool named;    // the name is whole, and the arguments follow
    bool complete; // so are they

    unsigned quotes; // seen before the arguments
    size_t depth;
    bool in_string;
    bool escaped;
} tri_tool_call;

// Appends to `arguments` the part of `text` that belongs to them.
void tri_tool_call_read(tri_tool_call *call, const char *text, size_t size, tri_buffer *arguments);
