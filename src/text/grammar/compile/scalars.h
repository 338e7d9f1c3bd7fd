// The shapes of constants, and those that hold no other value.
#pragma once

#include "text/grammar/compile/clause.h"

// Only its shortest spelling is allowed. Scalars wait in `c->literals` for tri_offer_literals.
void tri_offer_constant(tri_compiler *c, json_t *constant);

// Makes one shape of all the scalar constants that were offered for a value.
void tri_offer_literals(tri_compiler *c);

void tri_offer_string(const tri_clause *clause);
void tri_offer_number(const tri_clause *clause, bool integer);
