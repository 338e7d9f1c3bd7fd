// Holds a constant against a schema, so that an `enum` keeps only what fits the keywords around it.
#pragma once

#include "text/grammar/compile/compiler.h"

// Validators differ on the optional keywords: see tri_rules.
typedef enum tri_verdict_kind { TRI_FOR_EVERY_VALIDATOR, TRI_FOR_SOME_VALIDATOR } tri_verdict_kind;

// Unlike json_equal, this takes 1 and 1.0 to be the same, and counts its steps. `b` may be NULL.
bool tri_are_equal(tri_compiler *c, json_t *a, json_t *b);

// A keyword that cannot be checked is waived. A `format` is not checked.
bool tri_fits(tri_compiler *c, json_t *value, const tri_rules *rules, tri_verdict_kind kind);

// The same for every validator, less the keywords that a clause has written out: `$ref`, `allOf`,
// `anyOf`, `oneOf`, `not` and `if`. `is_listed` says that the value is one of the rules' constants.
bool tri_fits_locally(tri_compiler *c, json_t *value, const tri_rules *rules, bool is_listed);
