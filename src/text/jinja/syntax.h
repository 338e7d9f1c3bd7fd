// The tree that the parser builds and the evaluator walks.
#pragma once

#include "text/jinja/operators.h"

// The comments name the fields that each kind uses; those in brackets may be NULL.
typedef enum tri_syntax_kind {
    // Expressions
    TRI_SYNTAX_LITERAL,   // value
    TRI_SYNTAX_VARIABLE,  // value is its name
    TRI_SYNTAX_LIST,      // [items]
    TRI_SYNTAX_TUPLE,     // [items]
    TRI_SYNTAX_DICT,      // [items], keys and values in turn
    TRI_SYNTAX_NOT,       // left
    TRI_SYNTAX_SIGN,      // op left
    TRI_SYNTAX_AND,       // left, right
    TRI_SYNTAX_OR,        // left, right
    TRI_SYNTAX_BINARY,    // left op right
    TRI_SYNTAX_COMPARE,   // left, then items that each have an op and a right
    TRI_SYNTAX_CHOICE,    // left if test else [right]
    TRI_SYNTAX_ATTRIBUTE, // left.value
    TRI_SYNTAX_ITEM,      // left[right]
    TRI_SYNTAX_SLICE,     // left[items], of which there are three
    TRI_SYNTAX_CALL,      // left([items])
    TRI_SYNTAX_FILTER,    // left | value([items])
    TRI_SYNTAX_TEST,      // left is value([items])
    TRI_SYNTAX_CAPTURE,   // what [body] writes
    TRI_SYNTAX_MACRO,     // value is its name, [items] its parameters; [body]

    // Among the items of a call or a macro
    TRI_SYNTAX_NAMED,       // value=[left]
    TRI_SYNTAX_SPREAD,      // *left
    TRI_SYNTAX_SPREAD_DICT, // **left

    // Statements
    TRI_SYNTAX_OUTPUT, // left
    TRI_SYNTAX_SET,    // left = right
    TRI_SYNTAX_IF,     // test, [body], [otherwise]
    TRI_SYNTAX_FOR,    // left in right if [test], [body], [otherwise]
    TRI_SYNTAX_WITH,   // [items], which are SETs; [body]
    TRI_SYNTAX_BREAK,
    TRI_SYNTAX_CONTINUE
} tri_syntax_kind;

typedef struct tri_syntax {
    tri_syntax_kind kind;
    unsigned line;
    tri_operator op;
    bool recursive;               // of a loop
    bool varargs, kwargs, caller; // of a macro: its body names them
    tri_value value;
    struct tri_syntax *left, *right, *test;
    struct tri_syntax *items, *body, *otherwise; // lists, linked by `next`
    struct tri_syntax *next;
} tri_syntax;

static inline tri_span tri_syntax_name(const tri_syntax *node) {
    return tri_str_span(node->value.str);
}

typedef struct tri_syntax_tree {
    const tri_syntax *body;
    tri_list variables; // the name of each TRI_SYNTAX_VARIABLE
} tri_syntax_tree;

tri_syntax_tree tri_jinja_parse(tri_jinja *j, tri_span source);
