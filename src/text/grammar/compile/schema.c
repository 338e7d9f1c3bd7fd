// Compiles a JSON schema. Values are read in the order in which they are met, each once, so a
// schema may refer to itself.
#include <stdlib.h>

#include "text/grammar/compile/shapes.h"
#include "text/grammar/schema.h"

enum { STEPS = 8000000, AUTOMATON_STEPS = 20000000 };

// ---- Values ----

static void store_value(tri_compiler *c) {
    tri_schema *schema = c->schema;
    uint32_t *shapes = TRI_ITEMS(c->options, uint32_t);
    const uint32_t count = TRI_ITEM_COUNT(c->options, uint32_t);
    if (count > 1) qsort(shapes, count, sizeof *shapes, tri_compare_u32);
    tri_schema_value value = {.first = TRI_ITEM_COUNT(schema->options, uint32_t),
                              .nesting = TRI_NONE};
    for (uint32_t i = 0; i < count; i++) {
        if (i > 0 && shapes[i] == shapes[i - 1]) continue;
        tri_buffer_append(&schema->options, &shapes[i], sizeof *shapes);
        value.count++;
    }
    tri_buffer_append(&schema->values, &value, sizeof value);
    tri_buffer_truncate(&c->options, 0);
    tri_compiler_check(c, !schema->options.failed && !schema->values.failed);
}

static void read_values(tri_compiler *c) {
    tri_buffer root = {0};
    tri_add_term(c, &root, tri_rules_of(c, c->document->root), TRI_KW_NONE);
    tri_intern_value(c, &root, NULL);
    for (uint32_t index = 0; index < c->values.count && tri_compiler_ok(c); index++) {
        const tri_span terms = tri_interned(&c->values, index);
        c->place = TRI_ITEMS(c->places, const char *)[index];
        tri_emit_terms(c, (const void *)terms.data, terms.size / sizeof(tri_term));
        tri_emit_literals(c);
        store_value(c);
    }
    tri_check_sets(c);
}

// ---- Nesting ----

// Whether all that the shape must hold is known to fit in fewer levels than `nesting`.
static bool fits(const tri_schema *schema, const tri_json_shape *shape, uint32_t nesting) {
    if (!tri_is_container(shape)) return true;
    if (nesting == 0 || shape->min > shape->max) return false;
    uint32_t required = 0, usable = 0;
    for (uint32_t i = 0; i < shape->count + !tri_has_keys(shape); i++) {
        const tri_member *member = tri_member_at(schema, shape, i);
        const bool usable_member = tri_member_fits(schema, shape, member, nesting - 1);
        if (member->required && !usable_member) return false;
        required += member->required;
        usable += usable_member;
    }
    if (shape->kind == TRI_JSON_SHAPE_MAP) return usable > 0 || shape->min == 0;
    return !tri_has_keys(shape) || (required <= shape->max && usable >= shape->min);
}

// Sets `nesting` in the shapes, and then the values, that need exactly that many levels. False if
// none does.
static bool assign_nesting(tri_schema *schema, uint32_t nesting) {
    bool found = false;
    for (uint32_t i = 0; i < TRI_ITEM_COUNT(schema->shapes, tri_json_shape); i++) {
        tri_json_shape *shape = tri_json_shape_at(schema, i);
        if (shape->nesting != TRI_NONE || !fits(schema, shape, nesting)) continue;
        shape->nesting = nesting;
        found = true;
    }
    for (uint32_t i = 0; i < TRI_ITEM_COUNT(schema->values, tri_schema_value); i++) {
        tri_schema_value *value = tri_schema_value_at(schema, i);
        for (uint32_t j = 0; j < value->count && value->nesting == TRI_NONE; j++)
            value->nesting = tri_json_shape_at(schema, tri_option_at(schema, value, j))->nesting;
    }
    return found;
}

// Works out how deep each shape and value must nest, which also finds those that nothing fits.
static void measure_nesting(tri_schema *schema) {
    assign_nesting(schema, 0);
    for (uint32_t nesting = 1; nesting <= TRI_MAX_NESTING && assign_nesting(schema, nesting);)
        nesting++;
}

// ---- The whole schema ----

static tritium_status check_possible(const tri_compiler *c) {
    if (tri_schema_value_at(c->schema, 0)->nesting != TRI_NONE) return TRITIUM_OK;
    if (c->impossible.status != TRITIUM_OK)
        return TRI_FAIL(c->error, TRITIUM_BAD_ARGUMENT, "no document fits the schema; %s",
                        c->impossible.message);
    return TRI_FAIL(
        c->error, TRITIUM_BAD_ARGUMENT,
        "no document of up to %d levels fits the schema; look for a required value that "
        "is impossible or must contain itself, or a `oneOf` that should be `anyOf`",
        TRI_MAX_NESTING);
}

static tritium_status name_waived(const tri_compiler *c) {
    tri_buffer *names = &c->schema->unenforced;
    for (size_t k = 0; k < TRI_KEYWORD_COUNT; k++)
        if (c->waived & TRI_KW_BIT(k))
            tri_buffer_printf(names, "%s%s", names->size ? ", " : "",
                              tri_keyword_name((tri_keyword)k));
    return names->failed ? TRI_NO_MEMORY(c->error, "the schema") : TRITIUM_OK;
}

static tritium_status compile(tri_schema *schema, tri_schema_document *document, bool relaxed,
                              tritium_error *error) {
    tri_compiler c = {schema,
                      document,
                      .error = error,
                      .place = "#",
                      .relaxed = relaxed,
                      .made = json_object(),
                      .steps = STEPS,
                      .automaton_steps = AUTOMATON_STEPS};
    schema->indented = json_is_true(json_object_get(document->root, "x-indent"));
    tri_compiler_check(&c, c.made);
    read_values(&c);
    if (tri_compiler_ok(&c)) {
        measure_nesting(schema);
        c.status = check_possible(&c);
    } else {
        tri_error_prefix(error, "the schema, at \"%.*s\"", TRI_SPAN_SHOWN(tri_span_of(c.place)));
    }
    if (tri_compiler_ok(&c)) c.status = name_waived(&c);
    schema->steps += (uint64_t)(STEPS - c.steps + AUTOMATON_STEPS - c.automaton_steps);
    tri_compiler_free(&c);
    return c.status;
}

tritium_status tri_schema_compile(tri_schema *schema, tri_span text, tritium_error *error) {
    tri_schema_document document = {0};
    tritium_status status = tri_schema_document_read(&document, text, error);
    if (status == TRITIUM_OK) {
        status = compile(schema, &document, false, error);
        // Making `oneOf` branches exclusive may take too long, or leave no valid document.
        if (schema->lenient && status != TRITIUM_OK && status != TRITIUM_OUT_OF_MEMORY) {
            tri_schema_free(schema);
            status = compile(schema, &document, true, error);
        }
    }
    tri_schema_document_free(&document);
    return status;
}

void tri_schema_free(tri_schema *schema) {
    for (uint32_t i = 0; i < TRI_ITEM_COUNT(schema->automata, tri_automaton); i++)
        tri_automaton_free(&TRI_ITEMS(schema->automata, tri_automaton)[i]);
    tri_buffer_free(&schema->unenforced);
    tri_buffer_free(&schema->values);
    tri_buffer_free(&schema->options);
    tri_buffer_free(&schema->shapes);
    tri_buffer_free(&schema->members);
    tri_buffer_free(&schema->literals);
    tri_buffer_free(&schema->automata);
    tri_buffer_free(&schema->number_rules);
    tri_interner_free(&schema->spellings);
    *schema = (tri_schema){.lenient = schema->lenient, .steps = schema->steps};
}
