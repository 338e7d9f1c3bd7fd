// Turns a clause into the shapes of its values.
#pragma once

#include "text/grammar/compile/clause.h"

// ---- Any type (exclude.c) ----

// Emits the shapes of one type: that of integers, numbers, strings, arrays or objects.
void tri_emit_type(tri_clause *clause, unsigned type);

// ---- Constants, strings and numbers (scalars.c) ----

// Only its shortest spelling is allowed. Scalars wait in `c->literals` for tri_emit_literals.
void tri_emit_constant(tri_compiler *c, json_t *constant);

// Makes one shape of all the scalar constants that were emitted for a value.
void tri_emit_literals(tri_compiler *c);

void tri_emit_string(const tri_clause *clause);
void tri_emit_number(const tri_clause *clause, bool integer);

// ---- Arrays and objects (containers.c) ----

void tri_emit_array(const tri_clause *clause);
void tri_emit_object(const tri_clause *clause);
void tri_emit_constant_container(tri_compiler *c, json_t *constant);

// Once all values are read: an array with `uniqueItems` stays a set only if its items are literals.
void tri_check_sets(tri_compiler *c);
