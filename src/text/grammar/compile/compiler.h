// What the parts of the schema compiler share.
//
// A value (see schema.h) is identified by its *terms*: schemas that it must fit, and negated ones
// that it must violate, such as the other branches of a `oneOf`. clause.c expands the terms to
// disjunctive normal form, exclude.c narrows each clause until it violates the negated schemas, and
// scalars.c and containers.c emit a shape for each result.
//
// The first failure is kept, and from then on every function returns something harmless.
#pragma once

#include "text/grammar/compile/document.h"
#include "text/grammar/schema.h"

typedef struct tri_term {
    const tri_rules *rules;
    uintptr_t negated_by; // the keyword, such as `not`, that negates them; or TRI_KW_NONE
} tri_term;

typedef struct tri_compiler {
    tri_schema *schema;
    tri_schema_document *document;
    tritium_status status;
    tritium_error *error;
    bool relaxed;    // a lenient retry, without exclusions, dependencies or `minProperties`
    uint64_t waived; // a set of keywords: see tri_waive
    int64_t steps, automaton_steps; // that are left
    size_t depth;                   // of recursion
    const char *place; // the property or reference nearest to the value being read, for messages
    tritium_error impossible; // why the first shape that nothing fits was dropped

    tri_interner schemas;  // the addresses of those that were read
    tri_buffer rules;      // by schema: tri_rules *
    json_t *made;          // generated schemas, by a key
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

static inline bool tri_compiler_ok(const tri_compiler *c) {
    return c->status == TRITIUM_OK;
}

// Notes that memory ran out, unless `allocated`. Returns tri_compiler_ok.
bool tri_compiler_check(tri_compiler *c, bool allocated);

// Counts one step of work. False after a failure, or past the limit.
bool tri_compiler_step(tri_compiler *c);

// The same for a step that recurses. After true, call tri_compiler_ascend.
bool tri_compiler_descend(tri_compiler *c);

static inline void tri_compiler_ascend(tri_compiler *c) {
    c->depth--;
}

// Gives up on enforcing a keyword. A lenient schema records it as unenforced; any other fails.
// `why` may be NULL.
void tri_waive(tri_compiler *c, tri_keyword keyword, const char *why);

// ---- Schemas ----

// Never NULL; they last as long as the compiler. NULL is the schema `true`.
const tri_rules *tri_rules_of(tri_compiler *c, json_t *schema);

// The same, past any schemas that are only a `$ref`.
const tri_rules *tri_resolved_rules_of(tri_compiler *c, json_t *schema);

// The generated schema {keyword: value}. Each is made once.
const tri_rules *tri_rules_with(tri_compiler *c, tri_keyword keyword, json_t *value);
const tri_rules *tri_rules_with_text(tri_compiler *c, tri_keyword keyword, const char *text);

// ---- Values and shapes ----

void tri_add_term(tri_compiler *c, tri_buffer *terms, const tri_rules *rules,
                  tri_keyword negated_by);

// The number of the value with these terms, which is read later. Frees them. `place` may be NULL.
uint32_t tri_intern_value(tri_compiler *c, tri_buffer *terms, const char *place);

// Emits a shape for the value being read. `parts` are its members, literals or number rule, and
// set its `first`; empty for other shapes.
void tri_emit_shape(tri_compiler *c, tri_json_shape shape, tri_span parts);

// Notes why a shape is not emitted, in case no document fits without it.
void tri_drop_shape(tri_compiler *c, const char *why);

// ---- Validating constants (validate.c) ----

// Validators differ on the optional keywords: see tri_rules.
typedef enum tri_validators { TRI_FOR_EVERY_VALIDATOR, TRI_FOR_SOME_VALIDATOR } tri_validators;

// Unlike json_equal, this takes 1 and 1.0 to be the same, and counts its steps. `b` may be NULL.
bool tri_are_equal(tri_compiler *c, json_t *a, json_t *b);

// A keyword that cannot be checked is waived. A `format` is not checked.
bool tri_fits(tri_compiler *c, json_t *value, const tri_rules *rules, tri_validators kind);

// The same for every validator, less the keywords that a clause has written out: `$ref`, `allOf`,
// `anyOf`, `oneOf`, `not` and `if`. `is_listed` says that the value is one of the rules' constants.
bool tri_fits_locally(tri_compiler *c, json_t *value, const tri_rules *rules, bool is_listed);
