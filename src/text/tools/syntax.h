// Reads an answer that may call tools, a byte at a time: text or a JSON document, or calls, or text
// and then calls. It refuses the first byte after which a call could not fit its function's schema.
// One function both validates a byte and extracts its meaning, so masking and parsing cannot
// disagree.
#pragma once

#include "text/tools/argument.h"
#include "text/tools/tool_set.h"

// A function, or the schema that an answer without calls must fit.
typedef struct tri_callee {
    char name[TRI_MAX_TOOL_NAME + 1];
    tri_schema schema;
    tri_parser parser;
} tri_callee;

typedef struct tri_call_syntax {
    tri_call_form form;
    bool forced, parallel;
    tri_callee *callees; // the functions, and then any schema
    size_t function_count;
    bool has_schema;
} tri_call_syntax;

// States are compared as bytes.
typedef struct tri_call_state {
    uint32_t phase;
    uint32_t position; // in the phase's fixed text, or in the name
    uint32_t callee;   // within a name, the first function that has this prefix
    uint32_t parsed;   // the state of its parser, or TRI_NONE
    uint16_t has_call, has_argument;
    tri_argument_cursor value;
} tri_call_state;

// What has been parsed. Start from {0}; the caller empties the first three as it uses them.
typedef struct tri_call_output {
    tri_buffer content;
    const char *name;        // of a call that has begun
    tri_buffer arguments;    // more of the latest call's, as JSON
    size_t begun, completed; // calls

    tri_buffer held; // text that may turn out to be a call's opening, or the blanks before it
    tri_argument_text value;
} tri_call_output;

void tri_call_output_free(tri_call_output *out);

// Moves the held text to the content, as at the end of the answer.
void tri_call_output_finish(tri_call_output *out);

tri_call_state tri_call_start(const tri_call_syntax *syntax);

// False for a byte that is refused, and after a parser's failure. `out` may be NULL.
bool tri_call_step(const tri_call_syntax *syntax, tri_call_state *state, uint8_t byte,
                   tri_call_output *out);

bool tri_call_may_end(const tri_call_syntax *syntax, const tri_call_state *state);

// As tri_parser_is_in_free_text.
bool tri_call_is_in_free_text(const tri_call_syntax *syntax, const tri_call_state *state,
                              uint32_t *room);

// Where `state` keeps its one state of its callee's parser; NULL if it has none, or several.
uint32_t *tri_call_sole_parser_state(tri_call_state *state);

// ---- Compiling the schemas (callees.c) ----

// Fills in the syntax's callees. Each function's parameters are compiled separately, so that each
// has its own references and its own strictness. `schema` is that of an answer without calls, or
// NULL. Appends to `unenforced` the keywords that leniency left out. Free the callees after a
// failure too.
tritium_status tri_callees_compile(tri_call_syntax *syntax, const tri_tool_set *set,
                                   const char *schema, bool lenient_schema, tri_buffer *unenforced,
                                   tritium_error *error);
void tri_callees_free(tri_call_syntax *syntax);

static inline size_t tri_callee_count(const tri_call_syntax *syntax) {
    return syntax->function_count + syntax->has_schema;
}
