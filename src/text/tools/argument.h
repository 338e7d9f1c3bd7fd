// One argument of a call in tags, read as JSON. Its text is a bare string or any other JSON value,
// so it is parsed both ways (two *readings*) until the schema rules one out. If both fit, the JSON
// reading wins.
#pragma once

#include "text/grammar/parser.h"

// States are compared as bytes. The first three are the parser's, or TRI_NONE.
typedef struct tri_argument_cursor {
    uint32_t string, json; // after all the bytes, in each reading
    uint32_t ended;        // after the value, if the last bytes may be its closing tag
    uint8_t end_length;    // how much of that tag they are
    uint8_t ended_as_json;
    uint8_t depth, in_string, escaped; // of the JSON reading
    uint8_t alias, alias_length;       // see ALIASES
    uint8_t begun;
} tri_argument_cursor;

// What each reading would add to the arguments, and has not yet. Start from {0}.
typedef struct tri_argument_text {
    tri_buffer string, json;
    size_t string_end; // where the closing tag may have begun
} tri_argument_text;

// Appends the byte as it stands in a JSON string, and reads that. `out` may be NULL.
uint32_t tri_step_escaped(tri_parser *parser, uint32_t state, uint8_t byte, tri_buffer *out);

// `state` is the parser's after the key's colon. `text` may be NULL, here and below.
tri_argument_cursor tri_argument_begin(tri_parser *parser, uint32_t state, tri_argument_text *text);

// False for a byte that is refused. With `text`, appends to `arguments` whatever is now certain.
bool tri_argument_step(tri_parser *parser, tri_argument_cursor *cursor, uint8_t byte,
                       tri_argument_text *text, tri_buffer *arguments);

// The closing tag is whole, and the parser goes on from `cursor->ended`.
bool tri_argument_is_over(const tri_argument_cursor *cursor);

// As tri_parser_is_in_free_text.
bool tri_argument_is_in_free_text(const tri_parser *parser, const tri_argument_cursor *cursor,
                                  uint32_t *room);
