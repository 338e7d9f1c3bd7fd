// The shapes of arrays and objects.
#pragma once

#include "text/grammar/compile/clause.h"

void tri_offer_array(const tri_clause *clause);
void tri_offer_object(const tri_clause *clause);
void tri_offer_constant_container(tri_compiler *c, json_t *constant);

// Once all values are read: an array with `uniqueItems` stays a set only if its items are literals.
void tri_check_sets(tri_compiler *c);
