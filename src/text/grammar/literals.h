// One of a sorted list of literals, read a byte at a time. Those that are still possible are a
// range of the list, so a long `enum` costs little more than a short one.
#pragma once

#include "text/grammar/schema.h"

typedef struct tri_literal_rule {
    const tri_schema *schema;
    const tri_json_shape *shape;
    const uint32_t *taken; // ascending: the literals that a set already has
    size_t taken_count;
} tri_literal_rule;

// Start from {0}.
typedef struct tri_literal_cursor {
    uint32_t length;     // of the text so far
    uint32_t first, end; // the literals that begin with it
} tri_literal_cursor;

bool tri_literal_step(tri_literal_rule rule, tri_literal_cursor *cursor, uint8_t byte);

// If so, the literal is `cursor->first`.
bool tri_literal_is_whole(tri_literal_rule rule, const tri_literal_cursor *cursor);

// How many of the taken literals come before `index`.
size_t tri_literals_taken_before(tri_literal_rule rule, uint32_t index);
