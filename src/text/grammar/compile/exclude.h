// Keeps a clause from fitting its exclusions.
#pragma once

#include "text/grammar/compile/clause.h"

// Offers the shapes of one type: that of integers, numbers, strings, arrays or objects.
void tri_offer_type(tri_clause *clause, unsigned type);
