// The keywords of JSON Schema that are known, and the form that each must have.
#pragma once

#include "base/json.h"

enum {
    TRI_TYPE_NULL = 1 << 0,
    TRI_TYPE_BOOLEAN = 1 << 1,
    TRI_TYPE_INTEGER = 1 << 2,
    TRI_TYPE_NUMBER = 1 << 3,
    TRI_TYPE_STRING = 1 << 4,
    TRI_TYPE_ARRAY = 1 << 5,
    TRI_TYPE_OBJECT = 1 << 6,
    TRI_ALL_TYPES = (1 << 7) - 1
};

typedef struct tri_keywords {
    unsigned types;       // those that `type` names; without it, `constrained`, or else all
    unsigned constrained; // the types that have a keyword of their own here
} tri_keywords;

// Refuses what cannot be enforced in one schema, not looking into those that it holds. NULL is
// `true`.
tritium_status tri_keywords_read(json_t *schema, tri_keywords *keywords, tritium_error *error);

// The types that a JSON value belongs to.
unsigned tri_types_of(const json_t *value);
