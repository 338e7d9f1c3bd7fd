// Compiles each function's parameters by themselves, so that each has its own references and its
// own strictness.
#pragma once

#include "text/tools/syntax.h"

// Fills in the syntax's callees. `schema` is that of an answer without calls, or NULL. Appends to
// `unenforced` the keywords that leniency left out. Free the callees after a failure too.
tritium_status tri_callees_compile(tri_call_syntax *syntax, const tri_tool_set *set,
                                   const char *schema, bool lenient_schema, tri_buffer *unenforced,
                                   tritium_error *error);
void tri_callees_free(tri_call_syntax *syntax);

static inline size_t tri_callee_count(const tri_call_syntax *syntax) {
    return syntax->function_count + syntax->has_schema;
}
