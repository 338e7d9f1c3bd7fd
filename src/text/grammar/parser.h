// Reads a document a byte at a time, and refuses the first byte after which it could not be
// completed to fit the schema. Equal states share one number, so that callers can cache by it.
#pragma once

#include "text/grammar/schema.h"

// Start from {.schema}.
typedef struct tri_parser {
    const tri_schema *schema;
    tri_interner states;
    tri_buffer next_state; // the state being made
    struct tri_parser_mark *marks;
    uint64_t stamp;         // a mark counts only if it has this stamp
    uint64_t work;          // done since the caller last zeroed it
    tritium_status failure; // sticky: out of memory, or past the limits on work and states
} tri_parser;

void tri_parser_free(tri_parser *parser);

// The state before the first byte of one of the schema's values; 0 is the document. Some shape of
// that value must be possible.
uint32_t tri_parser_start(tri_parser *parser, uint32_t value);

// The next state; TRI_NONE for a byte that is refused, and after a failure.
uint32_t tri_parser_step(tri_parser *parser, uint32_t state, uint8_t byte);

bool tri_parser_is_whole(const tri_parser *parser, uint32_t state);

// Whether the state is in a string that takes any `*room` more characters, and no more than that.
// `*room` is TRI_NONE for no limit.
bool tri_parser_is_in_free_text(const tri_parser *parser, uint32_t state, uint32_t *room);

// Forgets any failure, and all states but one, whose new number is returned. When memory runs out,
// that is the failure, and the states are as they were.
uint32_t tri_parser_keep_only(tri_parser *parser, uint32_t state);
