// Jinja, with the settings and additions that transformers runs chat templates with. This is the
// folder's only header for outside use; docs/templates.md describes the language.
#pragma once

#include <jansson.h>

#include "text/span.h"

// The limits for empty input. Each grows with the size of the variables.
typedef struct tri_jinja_limits {
    uint64_t steps;
    uint64_t memory; // in bytes
    uint64_t text;   // the bytes of the output, or of any one string
} tri_jinja_limits;

// Text from the variables is *marked* (tainted), byte by byte, and stays so in the output. The
// tokenizer never makes a special token of marked text.
typedef struct tri_jinja_input {
    tri_span source;
    json_t *variables; // an object
    json_t *unmarked;  // the strings in `variables`, by address, that are trusted; or NULL
    const tri_jinja_limits *limits; // NULL for the defaults
} tri_jinja_input;

// Appends the output to `text`, and to `marks` a byte for each of its bytes: 1 if it is marked.
// A source that does not parse is TRITIUM_UNSUPPORTED; a run that fails, TRITIUM_BAD_ARGUMENT.
tritium_status tri_jinja_render(const tri_jinja_input *input, tri_buffer *text, tri_buffer *marks,
                                tritium_error *error);

// Parses the template without running it.
tritium_status tri_jinja_check(tri_span source, tritium_error *error);

// Whether any expression of the template names this variable.
tritium_status tri_jinja_mentions(tri_span source, const char *variable, bool *mentioned,
                                  tritium_error *error);
