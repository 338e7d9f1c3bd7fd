// The last step in compiling a schema: follows references until each value lists only shapes, and
// works out how deep each must nest, which also finds those that nothing fits.
#pragma once

#include "text/grammar/schema.h"

// What a value may be: a shape, or whatever another value may be.
typedef struct tri_branch {
    bool is_value;
    uint32_t index;
} tri_branch;

// On entry, each value's `first` and `count` are in `branches`.
tritium_status tri_schema_link(tri_schema *schema, const tri_branch *branches,
                               tritium_error *error);
