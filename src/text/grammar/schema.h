// A compiled JSON schema. A *value* is a place in a document, and a *shape* is one of the things
// that may stand there. Both are numbered; value 0 is the document.
#pragma once

#include "text/grammar/number.h"
#include "text/grammar/quoted.h"

enum { TRI_MAX_NESTING = 64 };

typedef enum tri_json_shape_kind {
    TRI_JSON_SHAPE_LITERAL,    // `count` bytes of `text`, from `first`
    TRI_JSON_SHAPE_STRING,     // automaton `first`, and `most` characters
    TRI_JSON_SHAPE_ANY_NUMBER, // automaton `first`, over the bytes
    TRI_JSON_SHAPE_NUMBER,     // number rule `first`
    TRI_JSON_SHAPE_ARRAY, // `count` members from `first`, then `rest`; `least` to `most` in all
    TRI_JSON_SHAPE_OBJECT // `count` members from `first`; with none, `rest` any number of times
} tri_json_shape_kind;

typedef struct tri_member {
    uint32_t key; // a shape; only in objects
    uint32_t value;
    bool required;
} tri_member;

typedef struct tri_json_shape {
    tri_json_shape_kind kind;
    uint32_t first, count;
    uint32_t least, most; // TRI_NONE is no limit
    tri_member rest;
    uint32_t nesting; // the fewest levels of brackets that it takes; TRI_NONE when too many
} tri_json_shape;

typedef struct tri_value {
    uint32_t first, count; // in `options`
    uint32_t nesting;      // the least of its shapes'
} tri_value;

// Start from {.lenient}. The other buffers are arrays.
typedef struct tri_schema {
    bool lenient;
    tri_buffer unenforced; // the keywords that leniency left out, as text
    tri_buffer values;
    tri_buffer options; // u32: shapes
    tri_buffer shapes;
    tri_buffer members;
    tri_buffer text;
    tri_buffer automata;
    tri_buffer number_rules;
} tri_schema;

// Free it after a failure too.
tritium_status tri_schema_compile(tri_schema *schema, tri_span text, tritium_error *error);
void tri_schema_free(tri_schema *schema);

static inline tri_json_shape *tri_json_shape_at(const tri_schema *schema, uint32_t shape) {
    return &TRI_ITEMS(schema->shapes, tri_json_shape)[shape];
}

static inline tri_value *tri_value_at(const tri_schema *schema, uint32_t value) {
    return &TRI_ITEMS(schema->values, tri_value)[value];
}

static inline const tri_member *tri_member_at(const tri_schema *schema, const tri_json_shape *shape,
                                              uint32_t index) {
    return index < shape->count ? &TRI_ITEMS(schema->members, tri_member)[shape->first + index]
                                : &shape->rest;
}
