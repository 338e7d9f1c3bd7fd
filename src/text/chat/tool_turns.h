// Puts a request's tools, and its earlier calls and their results, as its template needs them.
#pragma once

#include "text/json_span.h"

// A template that knows tools gets those that may be called, and arguments as objects. For any
// other, they are all written into plain turns. `request` stays as it is; release `*fitted` with
// json_decref, after a failure too.
tritium_status tri_chat_fit_tools(tri_span source, json_t *request, json_t **fitted,
                                  tritium_error *error);
