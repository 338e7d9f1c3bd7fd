// Filters, tests, methods and global functions. Each is a row in the table at the end of its file.
#pragma once

#include "text/jinja/value.h"

typedef struct tri_arguments {
    tri_list positional;
    tri_list named; // a dict
} tri_arguments;

enum { TRI_MAX_PARAMETERS = 4 };

typedef struct tri_call {
    tri_value self;                         // what is filtered or tested, or whose method it is
    tri_value argument[TRI_MAX_PARAMETERS]; // in the order of the parameters; absent if left out
    tri_arguments all;                      // as they were given
    int variant;
} tri_call;

#define TRI_ANY_ARGUMENTS NULL

// A table ends with {0}.
typedef struct tri_builtin {
    const char *name;
    const char *parameters; // with spaces between them, and a ? after those that may be left out
    tri_value (*run)(tri_jinja *j, const tri_call *call);
    int variant; // passed to `run`, for rows that share a function
} tri_builtin;

extern const tri_builtin tri_value_filters[], tri_list_filters[], tri_word_filters[];
extern const tri_builtin tri_escape_filters[], tri_value_tests[], tri_global_functions[];
extern const tri_builtin tri_string_methods[], tri_list_methods[], tri_dict_methods[];
extern const tri_builtin tri_loop_methods[];

// NULL if there is none.
const tri_builtin *tri_builtin_find(const tri_builtin *table, tri_span name);

// NULL if there is none. A method that would mutate its list or dict is found, but has no `run`.
const tri_builtin *tri_find_method(tri_value_kind kind, tri_span name);
bool tri_method_mutates(tri_span name);

bool tri_is_filter(tri_span name);

// These fail if there is none.
const tri_builtin *tri_find_filter(tri_jinja *j, tri_span name);
const tri_builtin *tri_find_test(tri_jinja *j, tri_span name);

tri_value tri_builtin_call(tri_jinja *j, const tri_builtin *builtin, tri_value self,
                           tri_arguments arguments);

// The default of an argument that was left out. An explicit `none` is kept.
static inline tri_value tri_argument_or(tri_value argument, tri_value otherwise) {
    return argument.kind == TRI_VALUE_ABSENT ? otherwise : argument;
}

static inline bool tri_flag_or(tri_value argument, bool otherwise) {
    return tri_value_is_true(tri_argument_or(argument, tri_bool(otherwise)));
}

static inline int64_t tri_integer_or(tri_jinja *j, tri_value argument, int64_t otherwise) {
    return tri_is_given(argument) ? tri_value_integer(j, argument) : otherwise;
}

// Calls a string's method that takes these arguments.
tri_value tri_string_call(tri_jinja *j, tri_str self, const char *method, tri_list arguments);
