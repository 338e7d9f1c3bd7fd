// The shapes that hold no other value.
#pragma once

#include "text/grammar/schema.h"

// Start from {.schema, .budget}.
typedef struct tri_scalar_maker {
    tri_schema *schema;
    int64_t budget;         // steps left for building automata
    tri_interner automata;  // what each was built from, so that it is built once
    uint32_t free_integers; // the rule for integers without bounds, plus one
} tri_scalar_maker;

// Only the shortest spelling of `constant` is allowed. It is neither an array nor an object.
tritium_status tri_make_literal(tri_scalar_maker *maker, const json_t *constant,
                                tri_json_shape *shape, tritium_error *error);

// `rules` is a schema whose keywords were checked, or NULL for none.
tritium_status tri_make_string(tri_scalar_maker *maker, const json_t *rules, tri_json_shape *shape,
                               tritium_error *error);
tritium_status tri_make_number(tri_scalar_maker *maker, const json_t *rules, bool integer,
                               tri_json_shape *shape, tritium_error *error);

// A keyword such as `maxItems`, cut to below TRI_NONE.
uint32_t tri_read_count(const json_t *rules, const char *keyword, uint32_t otherwise);
