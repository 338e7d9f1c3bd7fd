// The evaluator: expressions in evaluate.c, statements in execute.c, and loop.c and macro.c.
#pragma once

#include "text/jinja/builtins.h"
#include "text/jinja/syntax.h"

// The variables of a loop iteration, a macro call or a block. `if` has no scope of its own.
typedef struct tri_scope {
    struct tri_scope *outer;
    tri_list variables; // a dict
    bool captured;      // a macro was defined in it, and may outlive it
} tri_scope;

tri_scope *tri_scope_create(tri_jinja *j, tri_scope *outer);

// `target` is a variable, a tuple of targets, or a namespace's attribute.
void tri_scope_assign(tri_jinja *j, tri_scope *scope, const tri_syntax *target, tri_value value);

tri_value tri_evaluate(tri_jinja *j, tri_scope *scope, const tri_syntax *expression);

typedef enum tri_flow { TRI_FLOW_NEXT, TRI_FLOW_BREAK, TRI_FLOW_CONTINUE } tri_flow;

// Runs a list of statements, which append to `out`.
tri_flow tri_execute(tri_jinja *j, tri_scope *scope, const tri_syntax *body, tri_str *out);

// ---- Loops ----

typedef struct tri_loop tri_loop;

tri_flow tri_loop_run(tri_jinja *j, tri_scope *scope, const tri_syntax *statement, tri_str *out);

// Attributes such as `loop.index`; absent for another name.
tri_value tri_loop_attribute(tri_jinja *j, tri_loop *loop, tri_span name);

// `loop(items)`.
tri_value tri_loop_recurse(tri_jinja *j, const tri_loop *loop, tri_arguments arguments);

// ---- Macros ----

tri_value tri_macro_call(tri_jinja *j, tri_value macro, tri_arguments arguments);
