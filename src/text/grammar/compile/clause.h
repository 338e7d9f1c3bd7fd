// One alternative for a value: what it must satisfy once every `anyOf`, `oneOf`, `if` and
// dependency has taken a branch. The lists are stacks, which grow and shrink as branches are tried.
#pragma once

#include "text/grammar/compile/compiler.h"

// A schema that the value must fit.
typedef struct tri_conjunct {
    const tri_rules *rules;
    uint32_t parent; // the conjunct that it is a part of, or TRI_NONE
} tri_conjunct;

// A negated schema, which the value must violate.
typedef struct tri_exclusion {
    const tri_rules *rules;
    tri_keyword cause;    // the keyword that negates it, such as `oneOf`
    tri_keyword violated; // its keyword that will be violated; TRI_KW_NONE until one is chosen
} tri_exclusion;

// A property that an object must have or lack.
typedef struct tri_demand {
    const char *name;
    bool present;
    tri_term term; // for its value; the rules may be NULL
} tri_demand;

typedef struct tri_clause {
    tri_compiler *c;
    unsigned types; // that the conjuncts allow
    tri_buffer conjuncts, exclusions, demands;
    tri_buffer choices; // for clause.c only
} tri_clause;

// For each item of a buffer that does not change meanwhile.
// NOLINTBEGIN(bugprone-macro-parentheses): `item` is a name that it declares
#define TRI_EACH(type, item, buffer)                                                 \
    for (const type *item = TRI_ITEMS(buffer, type),                                 \
                    *item##_end = item ? item + TRI_ITEM_COUNT(buffer, type) : NULL; \
         item != item##_end; item++)
// NOLINTEND(bugprone-macro-parentheses)

// Emits every shape that satisfies the terms, which are read before any value is added.
void tri_emit_terms(tri_compiler *c, const tri_term *terms, size_t count);

// ---- For exclude.c, which adds to a clause ----

typedef struct tri_clause_mark {
    unsigned types;
    size_t conjuncts, exclusions, demands, choices;
} tri_clause_mark;

tri_clause_mark tri_clause_save(const tri_clause *clause);
void tri_clause_restore(tri_clause *clause, tri_clause_mark mark);

void tri_clause_exclude(tri_clause *clause, json_t *schema, tri_keyword cause);

// False, with nothing added, when it contradicts the clause.
bool tri_clause_demand(tri_clause *clause, tri_demand demand);

// ---- Queries ----

// Whether the property is in `properties` or `required`, or is demanded.
bool tri_clause_names(const tri_clause *clause, const char *name);
bool tri_clause_names_any(const tri_clause *clause);
bool tri_clause_requires(const tri_clause *clause, const char *name);
bool tri_clause_forbids(const tri_clause *clause, const char *name);

// Whether a constant fits the conjuncts. `source` is the one that lists it, or NULL.
bool tri_clause_admits(const tri_clause *clause, json_t *constant, const tri_rules *source);

// The range that a pair of keywords such as `minItems` and `maxItems` leave, with those of
// exclusions that are to be violated. It is empty if `*min` is above `*max`.
void tri_clause_range(const tri_clause *clause, tri_keyword minimum, tri_keyword maximum,
                      uint32_t *min, uint32_t *max);

// Waives the keyword if a conjunct has it.
void tri_clause_waive(const tri_clause *clause, tri_keyword keyword);
