// The values of a string's `format`, as patterns. Each takes a common part of what its standard
// does.
#pragma once

#include "text/span.h"

typedef struct tri_string_format {
    const char *name;
    const char *pattern;
    uint32_t longest; // in characters; 0 where the pattern says it all
} tri_string_format;

// NULL for a name that is not known.
const tri_string_format *tri_string_format_find(tri_span name);

// The same, or a narrower format where the `maxLength` beside it shows what is meant.
const tri_string_format *tri_string_format_for(tri_span name, uint32_t max_length);
