// A compiled JSON schema. A *value* is a place in a document, and a *shape* is one of the things
// that may stand there. Both are numbered; value 0 is the document. Equal shapes share a number.
#pragma once

#include "text/grammar/number.h"
#include "text/grammar/quoted.h"

enum { TRI_MAX_NESTING = 64 };

typedef enum tri_json_shape_kind {
    TRI_JSON_SHAPE_LITERALS,   // one of `count` literals from `first`, which are sorted by text
    TRI_JSON_SHAPE_STRING,     // automaton `first`, and `max` characters
    TRI_JSON_SHAPE_ANY_NUMBER, // automaton `first`, over the bytes
    TRI_JSON_SHAPE_NUMBER,     // number rule `first`
    // Containers have `count` members from `first`, and hold `min` to `max` values.
    TRI_JSON_SHAPE_ARRAY,  // its members in order, and then `rest`
    TRI_JSON_SHAPE_SET,    // an array of `rest`, which has only literals, with none repeated
    TRI_JSON_SHAPE_OBJECT, // its members in order, less any that are not required
    TRI_JSON_SHAPE_MAP     // an object of its members, in any order and any number of times
} tri_json_shape_kind;

typedef struct tri_member {
    uint32_t key; // a value; only in objects and maps
    uint32_t value;
    uint32_t required; // a flag, but members are compared as bytes
} tri_member;

typedef struct tri_json_shape {
    tri_json_shape_kind kind;
    uint32_t first, count;
    uint32_t min, max; // TRI_NONE is no limit
    tri_member rest;
    uint32_t nesting; // the fewest levels of brackets that it takes; TRI_NONE when too many
} tri_json_shape;

typedef struct tri_schema_value {
    uint32_t first, count; // in `options`
    uint32_t nesting;      // the least of its shapes'
} tri_schema_value;

// Start from {.lenient}.
typedef struct tri_schema {
    bool lenient;
    bool indented;         // line breaks and indents may stand between tokens
    tri_buffer unenforced; // the keywords that a lenient schema left out, as text

    uint64_t steps; // that compiling it took

    // Arrays.
    tri_buffer values;
    tri_buffer options; // u32: shapes
    tri_buffer shapes;
    tri_buffer members;
    tri_buffer literals; // u32: in `spellings`
    tri_buffer automata;
    tri_buffer number_rules;

    tri_interner spellings; // of constants, as JSON
} tri_schema;

// Free it after a failure too.
tritium_status tri_schema_compile(tri_schema *schema, tri_span text, tritium_error *error);
void tri_schema_free(tri_schema *schema);

static inline tri_json_shape *tri_json_shape_at(const tri_schema *schema, uint32_t shape) {
    return &TRI_ITEMS(schema->shapes, tri_json_shape)[shape];
}

static inline tri_schema_value *tri_schema_value_at(const tri_schema *schema, uint32_t value) {
    return &TRI_ITEMS(schema->values, tri_schema_value)[value];
}

// The number of one of a value's shapes.
static inline uint32_t tri_option_at(const tri_schema *schema, const tri_schema_value *value,
                                     uint32_t index) {
    return TRI_ITEMS(schema->options, uint32_t)[value->first + index];
}

static inline const tri_member *tri_member_at(const tri_schema *schema, const tri_json_shape *shape,
                                              uint32_t index) {
    return index < shape->count ? &TRI_ITEMS(schema->members, tri_member)[shape->first + index]
                                : &shape->rest;
}

static inline tri_span tri_literal_at(const tri_schema *schema, const tri_json_shape *shape,
                                      uint32_t index) {
    return tri_interned(&schema->spellings,
                        TRI_ITEMS(schema->literals, uint32_t)[shape->first + index]);
}

static inline const tri_automaton *tri_automaton_at(const tri_schema *schema, uint32_t index) {
    return &TRI_ITEMS(schema->automata, tri_automaton)[index];
}

static inline bool tri_is_container(const tri_json_shape *shape) {
    return shape->kind >= TRI_JSON_SHAPE_ARRAY;
}

static inline bool tri_has_keys(const tri_json_shape *shape) {
    return shape->kind >= TRI_JSON_SHAPE_OBJECT;
}

// Whether the member can be written with `room` more levels of brackets.
static inline bool tri_member_fits(const tri_schema *schema, const tri_json_shape *shape,
                                   const tri_member *member, uint32_t room) {
    return tri_schema_value_at(schema, member->value)->nesting <= room &&
           (!tri_has_keys(shape) || tri_schema_value_at(schema, member->key)->nesting <= room);
}
