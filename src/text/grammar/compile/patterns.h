// The automata of a schema. Each is built once.
#pragma once

#include "text/grammar/compile/compiler.h"

typedef enum tri_expression_kind {
    TRI_MATCH_BUILT_IN, // a pattern of ours, whose automaton is known to be small
    TRI_MATCH_PATTERN,
    TRI_AVOID_PATTERN,
    TRI_AVOID_TEXT
} tri_expression_kind;

typedef struct tri_expression {
    tri_expression_kind kind;
    tri_span text;
    tri_keyword keyword; // that asks for it
} tri_expression;

// The automaton for texts of at least `min` characters that satisfy all the expressions. When it
// cannot be built, their keywords are waived and the result is TRI_NONE.
uint32_t tri_find_automaton(tri_compiler *c, const tri_expression *expressions, size_t count,
                            uint32_t min);

// `otherwise` is the answer for a pattern that cannot be compiled, whose keyword is waived.
bool tri_matches(tri_compiler *c, tri_keyword keyword, tri_span pattern, tri_span text,
                 bool otherwise);

// Adds a term for each schema that `rules` holds the property `name` to. False if there is none.
bool tri_add_property_terms(tri_compiler *c, const tri_rules *rules, const char *name,
                            tri_buffer *terms);
