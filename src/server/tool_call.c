#include "server/tool_call.h"

#include <string.h>

// In {"name": "f", "arguments": the name follows the third quote, and the colon the sixth.
enum { QUOTES_BEFORE_NAME = 3, QUOTES_BEFORE_ARGUMENTS = 6 };

static void read_heading(tri_tool_call *call, char next) {
    const size_t length = strlen(call->name);
    if (next == '"')
        call->quotes++;
    else if (call->quotes == QUOTES_BEFORE_NAME && length < TRI_MAX_TOOL_NAME)
        call->name[length] = next;
    else if (call->quotes == QUOTES_BEFORE_ARGUMENTS && next == ':')
        call->named = true;
}

// Returns whether the character is part of the arguments.
static bool read_argument(tri_tool_call *call, char next) {
    if (call->in_string) {
        call->in_string = call->escaped || next != '"';
        call->escaped = !call->escaped && next == '\\';
        return true;
    }
    if (!call->depth && next == '}') call->complete = true;
    if (!call->depth && strchr("} \t\r\n", next)) return false;
    call->in_string = next == '"';
    if (next == '{' || next == '[') call->depth++;
    if (next == '}' || next == ']') call->depth--;
    return true;
}

void tri_tool_call_read(tri_tool_call *call, const char *text, size_t size, tri_buffer *arguments) {
    for (size_t i = 0; i < size; i++) {
        if (!call->named)
            read_heading(call, text[i]);
        else if (read_argument(call, text[i]))
            tri_buffer_append(arguments, &text[i], 1);
    }
}
