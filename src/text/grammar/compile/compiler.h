// What the parts of the schema compiler share.
//
// A value is known by its *terms*: schemas that it must fit, and schemas that it must break, as the
// other branches of a `oneOf`. clause.c writes out their alternatives, exclude.c finds ways to
// break what must be broken, and scalars.c and containers.c turn each outcome into a shape.
//
// The first failure is kept, and from then on every function returns something harmless.
#pragma once

#include "text/grammar/compile/document.h"
#include "text/grammar/schema.h"

typedef struct tri_term {
    const tri_rules *rules;
    uintptr_t broken_for; // the keyword for whose sake they must be broken, or TRI_KW_NONE
} tri_term;

typedef struct tri_compiler {
    tri_schema *schema;
    tri_schema_document *document;
    tritium_status status;
    tritium_error *error;
    bool relaxed;    // leniency's last resort: no exclusions, dependencies or `minProperties`
    uint64_t waived; // keywords
    int64_t steps, automaton_steps; // that are left
    size_t depth;                   // of recursion
    const char *place; // the property or reference nearest to the value being read, for messages
    tritium_error impossible; // why the first shape that nothing fits was dropped

    tri_interner schemas;  // the addresses of those that were read
    tri_buffer rules;      // by schema: tri_rules *
    json_t *made;          // schemas of our own, by a key
    tri_interner values;   // their terms
    tri_buffer places;     // by value
    tri_interner shapes;   // their contents
    tri_interner automata; // what each was built from

    tri_buffer options;  // u32: the shapes of the value being read
    tri_buffer literals; // u32: the spellings of its scalar constants
    tri_buffer sets;     // tri_set_shape, to be checked when their items are known
} tri_compiler;

typedef struct tri_set_shape {
    uint32_t shape;
    const char *place;
} tri_set_shape;

void tri_compiler_free(tri_compiler *c);

// ---- Failures and limits ----

static inline bool tri_compiler_is_well(const tri_compiler *c) {
    return c->status == TRITIUM_OK;
}

// Notes that memory ran out, unless `allocated`. Returns whether all is well.
bool tri_compiler_check(tri_compiler *c, bool allocated);

// Counts one step of work. False after a failure, or past the limit.
bool tri_compiler_step(tri_compiler *c);

// The same for a step that recurses. After true, call tri_compiler_ascend.
bool tri_compiler_descend(tri_compiler *c);

static inline void tri_compiler_ascend(tri_compiler *c) {
    c->depth--;
}

// The keyword cannot be enforced: a failure, or with leniency a note. `why` may be NULL.
void tri_waive(tri_compiler *c, tri_keyword keyword, const char *why);

// ---- Schemas ----

// Never NULL; they last as long as the compiler. NULL is the schema `true`.
const tri_rules *tri_rules_of(tri_compiler *c, json_t *schema);

// The same, past any schemas that are only a `$ref`.
const tri_rules *tri_final_rules_of(tri_compiler *c, json_t *schema);

// A schema of our own: {keyword: value}. The one for a string is made once.
const tri_rules *tri_rules_with(tri_compiler *c, tri_keyword keyword, json_t *value);
const tri_rules *tri_rules_with_text(tri_compiler *c, tri_keyword keyword, const char *text);

// ---- Values and shapes ----

void tri_add_term(tri_compiler *c, tri_buffer *terms, const tri_rules *rules,
                  tri_keyword broken_for);

// The number of the value with these terms, which is read later. Frees them. `place` may be NULL.
uint32_t tri_take_value(tri_compiler *c, tri_buffer *terms, const char *place);

// Offers a shape for the value being read. `parts` are its members, literals or number rule, and
// set its `first`; empty for other shapes.
void tri_offer_shape(tri_compiler *c, tri_json_shape shape, tri_span parts);

// Notes why a shape is not offered, in case no document fits without it.
void tri_drop_shape(tri_compiler *c, const char *why);

// ---- Validating constants (validate.c) ----

// Validators differ on the optional keywords: see tri_rules.
typedef enum tri_verdict_kind { TRI_FOR_EVERY_VALIDATOR, TRI_FOR_SOME_VALIDATOR } tri_verdict_kind;

// Unlike json_equal, this takes 1 and 1.0 to be the same, and counts its steps. `b` may be NULL.
bool tri_are_equal(tri_compiler *c, json_t *a, json_t *b);

// A keyword that cannot be checked is waived. A `format` is not checked.
bool tri_fits(tri_compiler *c, json_t *value, const tri_rules *rules, tri_verdict_kind kind);

// The same for every validator, less the keywords that a clause has written out: `$ref`, `allOf`,
// `anyOf`, `oneOf`, `not` and `if`. `is_listed` says that the value is one of the rules' constants.
bool tri_fits_locally(tri_compiler *c, json_t *value, const tri_rules *rules, bool is_listed);
