// Reads a document a byte at a time, and refuses the first byte after which it could not be
// completed to fit the schema. Equal states share one number, so that callers can cache by it.
#pragma once

#include "text/grammar/schema.h"

// Start from {.schema}.
typedef struct tri_parser {
    const tri_schema *schema;
    tri_interner states;
    tri_buffer draft;       // the state being made
    uint64_t *marks, stamp; // by shape: a set that is emptied by changing the stamp
    uint64_t work;          // candidates looked at since the caller last zeroed it
    tritium_status failure; // sticky: out of memory, or past the limits on work and states
} tri_parser;

// Forgets all states and any failure, and returns the state before the first byte.
uint32_t tri_parser_restart(tri_parser *parser);
void tri_parser_free(tri_parser *parser);

// The next state; TRI_NONE for a byte that is refused, and after a failure.
uint32_t tri_parser_step(tri_parser *parser, uint32_t state, uint8_t byte);

bool tri_parser_is_whole(const tri_parser *parser, uint32_t state);
