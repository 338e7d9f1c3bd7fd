// The values of a string's `format`, as patterns. Each takes a common part of what its standard
// does.
#pragma once

#include "text/span.h"

typedef struct tri_string_format {
    const char *name;
    const char *pattern;
    uint32_t longest; // in characters; 0 where the pattern says it all
} tri_string_format;

// Fails for a name that is not known.
tritium_status tri_string_format_find(tri_span name, const tri_string_format **format,
                                      tritium_error *error);
