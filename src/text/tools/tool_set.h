// The functions that a request offers, what it lets the model do with them, and the form in which
// the model writes a call. docs/tools.md describes all three.
#pragma once

#include "text/span.h"

enum { TRI_MAX_TOOLS = 128, TRI_MAX_TOOL_NAME = 128 };

// It points into the request.
typedef struct tri_tool_set {
    json_t *tools[TRI_MAX_TOOLS]; // those that may be called
    size_t count;
    bool forced;       // the answer must be a call
    bool parallel;     // it may have several
    const char *fault; // after a failure, the member of the request that is wrong
} tri_tool_set;

// Reads `tools`, `tool_choice` and `parallel_tool_calls`, as OpenAI's chat completions have them.
tritium_status tri_tool_set_read(tri_tool_set *set, const json_t *request, tritium_error *error);

// One member of the `function` of a tool, or of a call; NULL when it is absent or null.
static inline json_t *tri_function_member(const json_t *tool, const char *key) {
    return tri_json_member(json_object_get(tool, "function"), key);
}

typedef enum tri_call_form {
    TRI_CALL_TAGS,    // <tool_call>, <function=NAME> and <parameter=KEY>, as Bonsai 2 writes
    TRI_CALL_WRAPPED, // {"name": ..., "arguments": ...} inside <tool_call>
    TRI_CALL_BARE     // that object alone, for an answer that can only be a call
} tri_call_form;

// Whether a chat template writes calls in a form that we can read.
bool tri_template_supports_tools(tri_span source);

// The template's own form, or else ours.
tri_call_form tri_call_form_of(tri_span source, const tri_tool_set *set);
