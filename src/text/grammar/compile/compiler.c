#include "text/grammar/compile/compiler.h"

#include <stdlib.h>

#include "base/memory.h"

enum { MAX_PARTS = 100000, MAX_ENTRIES = 1000000, MAX_DEPTH = 256, MAX_REFERENCE_CHAIN = 32 };

void tri_compiler_free(tri_compiler *c) {
    for (uint32_t i = 0; i < TRI_ITEM_COUNT(c->rules, tri_rules *); i++) {
        json_decref(TRI_ITEMS(c->rules, tri_rules *)[i]->required);
        free(TRI_ITEMS(c->rules, tri_rules *)[i]);
    }
    json_decref(c->made);
    tri_interner_free(&c->schemas);
    tri_interner_free(&c->values);
    tri_interner_free(&c->shapes);
    tri_interner_free(&c->automata);
    tri_buffer_free(&c->rules);
    tri_buffer_free(&c->places);
    tri_buffer_free(&c->options);
    tri_buffer_free(&c->literals);
    tri_buffer_free(&c->sets);
}

// ---- Failures and limits ----

bool tri_compiler_check(tri_compiler *c, bool allocated) {
    if (!allocated && tri_compiler_ok(c)) c->status = TRI_NO_MEMORY(c->error, "the schema");
    return tri_compiler_ok(c);
}

static bool check_limit(tri_compiler *c, bool within, const char *fault) {
    if (!within && tri_compiler_ok(c))
        c->status = TRI_FAIL(c->error, TRITIUM_UNSUPPORTED, "%s; simplify it", fault);
    return tri_compiler_ok(c);
}

bool tri_compiler_step(tri_compiler *c) {
    const size_t parts = tri_max(c->schemas.count, c->values.count + c->shapes.count);
    const size_t entries = TRI_ITEM_COUNT(c->schema->options, uint32_t) +
                           c->shapes.bytes.size / sizeof(tri_member) +
                           c->values.bytes.size / sizeof(tri_term);
    return check_limit(c, parts <= MAX_PARTS, "it has too many parts") &&
           check_limit(c, --c->steps >= 0 && entries <= MAX_ENTRIES,
                       "it has too many alternatives with its references written out");
}

bool tri_compiler_descend(tri_compiler *c) {
    if (!tri_compiler_step(c) ||
        !check_limit(c, c->depth < MAX_DEPTH, "its references and alternatives nest too deep"))
        return false;
    c->depth++;
    return true;
}

void tri_waive(tri_compiler *c, tri_keyword keyword, const char *why) {
    c->waived |= TRI_KW_BIT(keyword);
    if (c->schema->lenient || !tri_compiler_ok(c)) return;
    c->status = TRI_FAIL(c->error, TRITIUM_UNSUPPORTED, "the keyword `%s` cannot be enforced%s%s",
                         tri_keyword_name(keyword), why ? ": " : "; remove it", why ? why : "");
}

// ---- Schemas ----

static const tri_rules ANYTHING = {.types = TRI_ALL_TYPES};

static void read_rules(tri_compiler *c, json_t *schema, tri_draft draft, tri_rules *rules) {
    c->status = tri_rules_read(schema, draft, rules, c->error);
    if (!tri_compiler_ok(c) || !rules->at[TRI_KW_REF]) return;
    c->status = tri_schema_document_follow(c->document, schema, &rules->at[TRI_KW_REF], c->error);
    if (tri_compiler_ok(c) && !rules->at[TRI_KW_REF])
        tri_waive(c, TRI_KW_REF, "it points to another document; copy that into `$defs`");
}

static const tri_rules *find_rules(tri_compiler *c, json_t *schema, tri_draft draft) {
    if (!schema || !tri_compiler_ok(c)) return &ANYTHING;
    const uintptr_t address = (uintptr_t)schema;
    const uint32_t index =
        tri_intern(&c->schemas, (tri_span){(const char *)&address, sizeof address});
    if (!tri_compiler_check(c, index != TRI_NONE)) return &ANYTHING;
    if (index < TRI_ITEM_COUNT(c->rules, tri_rules *))
        return TRI_ITEMS(c->rules, tri_rules *)[index];

    tri_rules *rules = tri_alloc(1, sizeof *rules);
    if (rules) tri_buffer_append(&c->rules, &rules, sizeof(tri_rules *));
    if (!rules || c->rules.failed) {
        free(rules);
        tri_compiler_check(c, false);
        return &ANYTHING;
    }
    read_rules(c, schema, draft, rules);
    return tri_compiler_ok(c) ? rules : &ANYTHING;
}

const tri_rules *tri_rules_of(tri_compiler *c, json_t *schema) {
    return find_rules(c, schema, c->document->draft);
}

static const tri_rules *past_references(tri_compiler *c, const tri_rules *rules) {
    for (size_t i = 0; i < MAX_REFERENCE_CHAIN && rules->present == TRI_KW_BIT(TRI_KW_REF); i++)
        rules = tri_rules_of(c, rules->at[TRI_KW_REF]);
    return rules;
}

const tri_rules *tri_resolved_rules_of(tri_compiler *c, json_t *schema) {
    return past_references(c, tri_rules_of(c, schema));
}

// Takes `value` and `key`.
static const tri_rules *make_rules(tri_compiler *c, tri_buffer *key, tri_keyword keyword,
                                   json_t *value) {
    json_t *schema = key->failed ? NULL : json_object_get(c->made, key->data);
    bool made = schema;
    if (!made && !key->failed) {
        schema = json_object();
        made = json_object_set_new(c->made, key->data, schema) == 0 &&
               json_object_set(schema, tri_keyword_name(keyword), value) == 0;
    }
    json_decref(value);
    tri_buffer_free(key);
    return tri_compiler_check(c, made) ? find_rules(c, schema, TRI_DRAFT_2020) : &ANYTHING;
}

const tri_rules *tri_rules_with(tri_compiler *c, tri_keyword keyword, json_t *value) {
    tri_buffer key = {0};
    tri_buffer_printf(&key, "%d@%p", (int)keyword, (void *)value);
    return make_rules(c, &key, keyword, json_incref(value));
}

const tri_rules *tri_rules_with_text(tri_compiler *c, tri_keyword keyword, const char *text) {
    tri_buffer key = {0};
    tri_buffer_printf(&key, "%d %s", (int)keyword, text);
    return make_rules(c, &key, keyword, json_string(text));
}

// ---- Values and shapes ----

void tri_add_term(tri_compiler *c, tri_buffer *terms, const tri_rules *rules,
                  tri_keyword negated_by) {
    const tri_term term = {past_references(c, rules), negated_by};
    if (!term.rules->present && !negated_by) return;
    for (uint32_t i = 0; i < TRI_ITEM_COUNT(*terms, tri_term) && tri_compiler_step(c); i++)
        if (memcmp(&TRI_ITEMS(*terms, tri_term)[i], &term, sizeof term) == 0) return;
    tri_buffer_append(terms, &term, sizeof term);
}

uint32_t tri_intern_value(tri_compiler *c, tri_buffer *terms, const char *place) {
    if (!terms->size) tri_buffer_append(terms, &(tri_term){&ANYTHING, 0}, sizeof(tri_term));
    const bool ok = tri_compiler_check(c, !terms->failed) && tri_compiler_step(c);
    const uint32_t value = ok ? tri_intern(&c->values, tri_buffer_span(terms)) : TRI_NONE;
    tri_buffer_free(terms);
    if (value == TRI_ITEM_COUNT(c->places, const char *))
        tri_buffer_append(&c->places, place ? &place : &c->place, sizeof place);
    return tri_compiler_check(c, value != TRI_NONE && !c->places.failed) ? value : 0;
}

static void store_shape(tri_compiler *c, tri_json_shape shape, tri_span parts) {
    tri_schema *schema = c->schema;
    tri_buffer *home = &schema->members;
    size_t part_size = sizeof(tri_member);
    if (shape.kind == TRI_JSON_SHAPE_LITERALS) {
        home = &schema->literals;
        part_size = sizeof(uint32_t);
    } else if (shape.kind == TRI_JSON_SHAPE_NUMBER) {
        home = &schema->number_rules;
        part_size = sizeof(tri_number_rule);
    }
    if (parts.size) {
        shape.first = (uint32_t)(home->size / part_size);
        tri_buffer_append(home, parts.data, parts.size);
    }
    if (shape.kind == TRI_JSON_SHAPE_SET) {
        const tri_set_shape set = {TRI_ITEM_COUNT(schema->shapes, tri_json_shape), c->place};
        tri_buffer_append(&c->sets, &set, sizeof set);
    }
    shape.nesting = TRI_NONE;
    tri_buffer_append(&schema->shapes, &shape, sizeof shape);
    tri_compiler_check(c, !home->failed && !schema->shapes.failed && !c->sets.failed);
}

void tri_emit_shape(tri_compiler *c, tri_json_shape shape, tri_span parts) {
    if (!tri_compiler_step(c)) return;
    tri_buffer key = {0};
    tri_buffer_append(&key, &shape, sizeof shape);
    tri_buffer_append(&key, parts.data, parts.size);
    const uint32_t index = key.failed ? TRI_NONE : tri_intern(&c->shapes, tri_buffer_span(&key));
    tri_buffer_free(&key);
    if (index == TRI_ITEM_COUNT(c->schema->shapes, tri_json_shape)) store_shape(c, shape, parts);
    tri_buffer_append(&c->options, &index, sizeof index);
    tri_compiler_check(c, index != TRI_NONE && !c->options.failed);
}

void tri_drop_shape(tri_compiler *c, const char *why) {
    if (c->impossible.status != TRITIUM_OK) return;
    tri_error_set(&c->impossible, TRITIUM_BAD_ARGUMENT, "at \"%.*s\", %s",
                  TRI_SPAN_SHOWN(tri_span_of(c->place)), why);
}
