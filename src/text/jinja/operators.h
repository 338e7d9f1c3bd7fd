// Python's operators on values.
#pragma once

#include "text/jinja/value.h"

// Operators of equal precedence are adjacent, which the parser relies on.
typedef enum tri_operator {
    TRI_OPERATOR_ADD,
    TRI_OPERATOR_SUBTRACT,
    TRI_OPERATOR_JOIN,
    TRI_OPERATOR_MULTIPLY,
    TRI_OPERATOR_DIVIDE,
    TRI_OPERATOR_FLOOR_DIVIDE,
    TRI_OPERATOR_MODULO,
    TRI_OPERATOR_POWER,
    TRI_OPERATOR_EQUAL,
    TRI_OPERATOR_NOT_EQUAL,
    TRI_OPERATOR_LESS,
    TRI_OPERATOR_AT_MOST,
    TRI_OPERATOR_GREATER,
    TRI_OPERATOR_AT_LEAST,
    TRI_OPERATOR_IN,
    TRI_OPERATOR_NOT_IN
} tri_operator;

const char *tri_operator_spelling(tri_operator op);

tri_value tri_operate(tri_jinja *j, tri_value a, tri_operator op, tri_value b);
tri_value tri_negate(tri_jinja *j, tri_value number);

// ---- Attributes, items and slices (access.c) ----

// A missing attribute or item is undefined. Asking an undefined value for one is an error.

// `value.name`: a method if there is one, and otherwise an item.
tri_value tri_access_attribute(tri_jinja *j, tri_value value, tri_str name);

// `value[key]`: an item if there is one, and otherwise a method.
tri_value tri_access_item(tri_jinja *j, tri_value value, tri_value key);

// `value[start:stop:step]`, where a bound may be none.
tri_value tri_access_slice(tri_jinja *j, tri_value value, tri_value start, tri_value stop,
                           tri_value step);

// Follows a filter's `attribute` argument, such as "function.name". Without a path, returns the
// value itself. A `fallback`, if given, replaces any undefined value on the way.
tri_value tri_access_path(tri_jinja *j, tri_value value, tri_value path, tri_value fallback);
