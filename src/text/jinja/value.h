// A template's values, which behave as Python's do. Only a namespace changes once it is made.
#pragma once

#include "text/jinja/str.h"

typedef enum tri_value_kind {
    TRI_VALUE_ABSENT, // an argument that was left out, or a failed look-up; templates never see it
    TRI_VALUE_UNDEFINED,
    TRI_VALUE_NONE,
    TRI_VALUE_BOOL,
    TRI_VALUE_INT,
    TRI_VALUE_FLOAT,
    TRI_VALUE_STR,
    TRI_VALUE_LIST,
    TRI_VALUE_TUPLE,
    TRI_VALUE_GENERATOR, // what `map` and `select` give: true even when it is empty
    TRI_VALUE_DICT,
    TRI_VALUE_NAMESPACE,
    TRI_VALUE_LOOP,
    TRI_VALUE_MACRO,
    TRI_VALUE_FUNCTION
} tri_value_kind;

// Start from {0}. A dict is a list in which keys and values alternate.
typedef struct tri_list {
    struct tri_value *items;
    size_t count;
    tri_spare *spare;
} tri_list;

typedef struct tri_value {
    tri_value_kind kind;
    bool markup; // a string from `safe` or `escape`, which escapes whatever is added to it
    bool group;  // a pair from `groupby`, whose items are also `.grouper` and `.list`
    union {
        tri_span missing; // the name that is undefined; may be empty
        int64_t integer;  // also of a bool
        double real;
        tri_str str;
        tri_list list;        // also of a tuple, a generator and a dict
        tri_list *attributes; // of a namespace
        struct tri_loop *loop;
        struct {
            const struct tri_syntax *definition;
            struct tri_scope *scope;
        } macro;
        struct {
            const struct tri_builtin *builtin;
            const struct tri_value *self; // of a method
        } function;
    };
} tri_value;

#define TRI_ABSENT ((tri_value){.kind = TRI_VALUE_ABSENT})
#define TRI_NONE ((tri_value){.kind = TRI_VALUE_NONE})

static inline tri_value tri_undefined(tri_span name) {
    return (tri_value){.kind = TRI_VALUE_UNDEFINED, .missing = name};
}

static inline tri_value tri_bool(bool truth) {
    return (tri_value){.kind = TRI_VALUE_BOOL, .integer = truth};
}

static inline tri_value tri_int(int64_t integer) {
    return (tri_value){.kind = TRI_VALUE_INT, .integer = integer};
}

static inline tri_value tri_float(double real) {
    return (tri_value){.kind = TRI_VALUE_FLOAT, .real = real};
}

static inline tri_value tri_string(tri_str str) {
    return (tri_value){.kind = TRI_VALUE_STR, .str = str};
}

static inline tri_value tri_collection(tri_value_kind kind, tri_list list) {
    return (tri_value){.kind = kind, .list = list};
}

static inline bool tri_is_integer(tri_value value) {
    return value.kind == TRI_VALUE_BOOL || value.kind == TRI_VALUE_INT;
}

static inline bool tri_is_number(tri_value value) {
    return tri_is_integer(value) || value.kind == TRI_VALUE_FLOAT;
}

static inline bool tri_is_list(tri_value value) {
    return value.kind >= TRI_VALUE_LIST && value.kind <= TRI_VALUE_GENERATOR;
}

// Whether an argument was given, and is not none.
static inline bool tri_is_given(tri_value value) {
    return value.kind != TRI_VALUE_ABSENT && value.kind != TRI_VALUE_NONE;
}

// ---- Lists and dicts ----

void tri_list_push(tri_jinja *j, tri_list *list, tri_value item);
tri_value tri_pair(tri_jinja *j, tri_value first, tri_value second);

// The key's value, or NULL.
tri_value *tri_dict_find(tri_jinja *j, tri_list dict, tri_value key);
tri_value *tri_dict_find_name(tri_jinja *j, tri_list dict, tri_span name);

// Only for a dict that is being made, or a namespace.
void tri_dict_set(tri_jinja *j, tri_list *dict, tri_value key, tri_value value);

// As tuples of a key and its value.
tri_list tri_dict_items(tri_jinja *j, tri_list dict);

// A stable sort. `keys` has a key for each item.
tri_list tri_list_sort(tri_jinja *j, tri_list items, tri_list keys, bool descending);

// ---- Any value ----

// For messages: "a string", "none".
const char *tri_value_describe(tri_value value);

// Fails: `wanted`, such as "a list", was needed, and the value is something else or undefined.
_Noreturn void tri_value_refuse(tri_jinja *j, tri_value value, const char *wanted);

// Each fails for a value of another kind.
int64_t tri_value_integer(tri_jinja *j, tri_value value);
double tri_value_real(tri_jinja *j, tri_value value);
tri_str tri_value_str(tri_jinja *j, tri_value value);

// The items that iterating over the value gives.
tri_list tri_value_items(tri_jinja *j, tri_value value);

size_t tri_value_length(tri_jinja *j, tri_value value);
bool tri_value_is_true(tri_value value);
bool tri_value_equal(tri_jinja *j, tri_value a, tri_value b);
bool tri_value_less(tri_jinja *j, tri_value a, tri_value b);
bool tri_value_contains(tri_jinja *j, tri_value container, tri_value item);
