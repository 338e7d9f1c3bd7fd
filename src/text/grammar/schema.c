// Reads a JSON schema. Each part of it that is used becomes one value, however often it is referred
// to. Values are read in the order in which they are met, so nothing here recurses.
#include "text/grammar/schema.h"

#include <stdlib.h>

#include "text/grammar/keywords.h"
#include "text/grammar/link.h"
#include "text/grammar/scalars.h"
#include "text/json_span.h"
#include "text/utf8.h"

enum { MAX_SCHEMA_BYTES = 1 << 20, MAX_PARTS = 50000, AUTOMATON_STEPS = 20000000 };

// What a value is made from. It has no padding, since it is a key.
typedef struct source {
    json_t *json;
    uintptr_t is_constant; // the value must equal `json`, which otherwise is its schema
} source;

typedef struct reader {
    tri_schema *schema;
    json_t *root;
    tritium_error *error;
    tri_scalar_maker scalars;
    tri_interner sources; // by value
    tri_buffer places;    // by value: the name of the nearest property or reference, for messages
    const char *place;    // of the value being read
    tri_buffer branches;
    tri_buffer scratch;
} reader;

static tritium_status no_memory(reader *r) {
    return TRI_NO_MEMORY(r->error, "the schema");
}

static tritium_status check_size(reader *r) {
    if (r->sources.count + TRI_ITEM_COUNT(r->schema->shapes, tri_json_shape) <= MAX_PARTS)
        return TRITIUM_OK;
    return TRI_FAIL(r->error, TRITIUM_UNSUPPORTED, "it has more than %d parts", MAX_PARTS);
}

static tritium_status find_value(reader *r, source from, const char *place, uint32_t *value) {
    *value = tri_intern(&r->sources, (tri_span){(const char *)&from, sizeof from});
    if (*value == TRI_ITEM_COUNT(r->places, const char *))
        tri_buffer_append(&r->places, &place, sizeof place);
    return *value == TRI_NONE || r->places.failed ? no_memory(r) : check_size(r);
}

static tritium_status store_shape(reader *r, tri_json_shape shape, uint32_t *index) {
    *index = TRI_ITEM_COUNT(r->schema->shapes, tri_json_shape);
    shape.nesting = TRI_NONE;
    tri_buffer_append(&r->schema->shapes, &shape, sizeof shape);
    return r->schema->shapes.failed ? no_memory(r) : check_size(r);
}

// ---- The branches of the value being read ----

static tritium_status offer_shape(reader *r, tri_json_shape shape) {
    tri_branch branch = {.is_value = false};
    TRI_TRY(store_shape(r, shape, &branch.index));
    tri_buffer_append(&r->branches, &branch, sizeof branch);
    return TRITIUM_OK;
}

static tritium_status offer_schema(reader *r, json_t *schema, const char *place) {
    tri_branch branch = {.is_value = true};
    TRI_TRY(find_value(r, (source){schema, false}, place, &branch.index));
    tri_buffer_append(&r->branches, &branch, sizeof branch);
    return TRITIUM_OK;
}

// ---- Arrays and objects ----

static tritium_status begin_container(reader *r, tri_json_shape_kind kind, json_t *rest,
                                      tri_json_shape *shape) {
    *shape = (tri_json_shape){kind, .first = TRI_ITEM_COUNT(r->schema->members, tri_member),
                              .most = TRI_NONE};
    return find_value(r, (source){rest, false}, r->place, &shape->rest.value);
}

// `name` is NULL in an array.
static tritium_status add_member(reader *r, tri_json_shape *container, const char *name,
                                 source from, bool required) {
    tri_member member = {.required = required};
    TRI_TRY(find_value(r, from, name ? name : r->place, &member.value));
    if (name) {
        tri_json_shape key;
        json_t *text = json_string(name);
        const tritium_status status = tri_make_literal(&r->scalars, text, &key, r->error);
        json_decref(text);
        TRI_TRY(status);
        TRI_TRY(store_shape(r, key, &member.key));
    }
    tri_buffer_append(&r->schema->members, &member, sizeof member);
    container->count++;
    return TRITIUM_OK;
}

static tritium_status offer_array(reader *r, const json_t *rules) {
    tri_json_shape array;
    TRI_TRY(begin_container(r, TRI_JSON_SHAPE_ARRAY, json_object_get(rules, "items"), &array));
    array.least = tri_read_count(rules, "minItems", 0);
    array.most = tri_read_count(rules, "maxItems", TRI_NONE);
    const json_t *prefix = json_object_get(rules, "prefixItems");
    for (size_t i = 0; i < json_array_size(prefix); i++)
        TRI_TRY(add_member(r, &array, NULL, (source){json_array_get(prefix, i), false},
                           i < array.least));
    array.rest.required = array.least > array.count;
    return offer_shape(r, array);
}

// `required` is an empty object, used as a set of names.
static tritium_status add_properties(reader *r, tri_json_shape *object, const json_t *rules,
                                     json_t *required) {
    const json_t *names = json_object_get(rules, "required");
    json_t *properties = json_object_get(rules, "properties"), *schema;
    const char *name;
    for (size_t i = 0; i < json_array_size(names); i++)
        if (json_object_set_new(required, json_string_value(json_array_get(names, i)), json_true()))
            return no_memory(r);
    json_object_foreach (properties, name, schema) {
        const bool needed = json_object_del(required, name) == 0;
        TRI_TRY(add_member(r, object, name, (source){schema, false}, needed));
    }
    const source other = {json_object_get(rules, "additionalProperties"), false};
    for (size_t i = 0; i < json_array_size(names); i++) {
        name = json_string_value(json_array_get(names, i));
        if (json_object_del(required, name) == 0) TRI_TRY(add_member(r, object, name, other, true));
    }
    return TRITIUM_OK;
}

static tritium_status offer_object(reader *r, const json_t *rules) {
    tri_json_shape object, key;
    TRI_TRY(begin_container(r, TRI_JSON_SHAPE_OBJECT,
                            json_object_get(rules, "additionalProperties"), &object));
    json_t *required = json_object();
    const tritium_status status = add_properties(r, &object, rules, required);
    json_decref(required);
    TRI_TRY(status);
    if (object.count == 0) {
        TRI_TRY(tri_make_string(&r->scalars, NULL, &key, r->error));
        TRI_TRY(store_shape(r, key, &object.rest.key));
    }
    return offer_shape(r, object);
}

// ---- Constants ----

static tritium_status offer_constant(reader *r, json_t *constant) {
    tri_json_shape shape;
    if (!json_is_array(constant) && !json_is_object(constant)) {
        TRI_TRY(tri_make_literal(&r->scalars, constant, &shape, r->error));
        return offer_shape(r, shape);
    }
    TRI_TRY(begin_container(r,
                            json_is_array(constant) ? TRI_JSON_SHAPE_ARRAY : TRI_JSON_SHAPE_OBJECT,
                            json_false(), &shape));
    for (size_t i = 0; i < json_array_size(constant); i++)
        TRI_TRY(add_member(r, &shape, NULL, (source){json_array_get(constant, i), true}, true));
    shape.least = shape.count;
    const char *name;
    json_t *member;
    json_object_foreach (constant, name, member)
        TRI_TRY(add_member(r, &shape, name, (source){member, true}, true));
    return offer_shape(r, shape);
}

static tritium_status offer_constants(reader *r, const json_t *list, json_t *only, unsigned types) {
    for (size_t i = 0; i < (list ? json_array_size(list) : 1); i++) {
        json_t *constant = list ? json_array_get(list, i) : only;
        if ((tri_types_of(constant) & types) && (!only || json_equal(constant, only)))
            TRI_TRY(offer_constant(r, constant));
    }
    return TRITIUM_OK;
}

// ---- References ----

// Undoes the escapes of a URI fragment and a JSON pointer, up to the next slash or the end.
static const char *read_segment(const char *at, tri_buffer *name) {
    tri_buffer_truncate(name, 0);
    for (; *at && *at != '/'; at++) {
        char byte = *at;
        if (byte == '~' && (at[1] == '0' || at[1] == '1')) {
            byte = *++at == '0' ? '~' : '/';
        } else if (byte == '%' && tri_hex_value((uint8_t)at[1]) >= 0 &&
                   tri_hex_value((uint8_t)at[2]) >= 0) {
            byte = (char)(16 * tri_hex_value((uint8_t)at[1]) + tri_hex_value((uint8_t)at[2]));
            at += 2;
        }
        tri_buffer_append(name, &byte, 1);
    }
    return at;
}

static json_t *child_of(const json_t *parent, const char *name) {
    if (!json_is_array(parent)) return json_object_get(parent, name);
    const bool is_index = name[0] && !name[strspn(name, "0123456789")];
    return is_index ? json_array_get(parent, strtoul(name, NULL, 10)) : NULL;
}

static tritium_status offer_reference(reader *r, const char *reference) {
    if (reference[0] != '#' || (reference[1] && reference[1] != '/'))
        return TRI_FAIL(r->error, TRITIUM_UNSUPPORTED,
                        "the `$ref` \"%.*s\" is not a path within the schema, such as #/$defs/name",
                        TRI_SPAN_SHOWN(tri_span_of(reference)));
    json_t *target = r->root;
    for (const char *at = reference + 1; *at;) {
        at = read_segment(at + 1, &r->scratch);
        if (r->scratch.failed) return no_memory(r);
        target = child_of(target, tri_buffer_span(&r->scratch).data);
    }
    if (target) return offer_schema(r, target, reference);
    return TRI_FAIL(r->error, TRITIUM_BAD_ARGUMENT, "the `$ref` \"%.*s\" points to nothing",
                    TRI_SPAN_SHOWN(tri_span_of(reference)));
}

// ---- Schemas ----

static tritium_status offer_types(reader *r, const json_t *rules, tri_keywords keywords) {
    tri_json_shape shape;
    if (keywords.types & TRI_TYPE_NULL) TRI_TRY(offer_constant(r, json_null()));
    if (keywords.types & TRI_TYPE_BOOLEAN) {
        TRI_TRY(offer_constant(r, json_true()));
        TRI_TRY(offer_constant(r, json_false()));
    }
    if (keywords.types & (TRI_TYPE_INTEGER | TRI_TYPE_NUMBER)) {
        TRI_TRY(tri_make_number(&r->scalars, keywords.constrained & TRI_TYPE_NUMBER ? rules : NULL,
                                !(keywords.types & TRI_TYPE_NUMBER), &shape, r->error));
        TRI_TRY(offer_shape(r, shape));
    }
    if (keywords.types & TRI_TYPE_STRING) {
        TRI_TRY(tri_make_string(&r->scalars, rules, &shape, r->error));
        TRI_TRY(offer_shape(r, shape));
    }
    if (keywords.types & TRI_TYPE_ARRAY) TRI_TRY(offer_array(r, rules));
    return keywords.types & TRI_TYPE_OBJECT ? offer_object(r, rules) : TRITIUM_OK;
}

static tritium_status read_schema(reader *r, json_t *rules) {
    static const char *const HARD[] = {"not", "if", "contains", "uniqueItems", "dependencies"};
    tri_buffer *names = &r->schema->unenforced;
    for (size_t i = 0; r->schema->lenient && i < TRI_COUNT(HARD); i++)
        if (json_object_del(rules, HARD[i]) == 0 &&
            !tri_span_contains(tri_buffer_span(names), HARD[i]))
            tri_buffer_printf(names, "%s%s", names->size ? ", " : "", HARD[i]);
    if (names->failed) return no_memory(r);
    tri_keywords keywords;
    TRI_TRY(tri_keywords_read(rules, &keywords, r->error));
    const json_t *reference = json_object_get(rules, "$ref");
    if (reference) return offer_reference(r, json_string_value(reference));

    const json_t *constants = json_object_get(rules, "enum");
    json_t *only = json_object_get(rules, "const");
    if (constants || only) return offer_constants(r, constants, only, keywords.types);

    const json_t *list = json_object_get(rules, "anyOf");
    if (!list) list = json_object_get(rules, "allOf");
    for (size_t i = 0; i < json_array_size(list); i++)
        TRI_TRY(offer_schema(r, json_array_get(list, i), r->place));
    return list ? TRITIUM_OK : offer_types(r, rules, keywords);
}

static tritium_status read_values(reader *r) {
    uint32_t index;
    TRI_TRY(find_value(r, (source){r->root, false}, r->place, &index));
    for (; index < r->sources.count; index++) {
        source from;
        memcpy(&from, tri_interned(&r->sources, index).data, sizeof from);
        r->place = TRI_ITEMS(r->places, const char *)[index];
        tri_value value = {.first = TRI_ITEM_COUNT(r->branches, tri_branch)};
        TRI_TRY(from.is_constant ? offer_constant(r, from.json) : read_schema(r, from.json));
        value.count = TRI_ITEM_COUNT(r->branches, tri_branch) - value.first;
        tri_buffer_append(&r->schema->values, &value, sizeof value);
    }
    const bool failed = r->branches.failed || r->schema->values.failed || r->schema->members.failed;
    return failed ? no_memory(r) : TRITIUM_OK;
}

static tritium_status parse(tri_span text, json_t **root, tritium_error *error) {
    if (text.size > MAX_SCHEMA_BYTES)
        return TRI_FAIL(error, TRITIUM_UNSUPPORTED, "the schema has %zu bytes, and the limit is %d",
                        text.size, MAX_SCHEMA_BYTES);
    const tritium_status status = tri_json_parse(text.data, text.size, "the schema", root, error);
    if (status != TRITIUM_BAD_FILE) return status;
    if (error) error->status = TRITIUM_BAD_ARGUMENT;
    return TRITIUM_BAD_ARGUMENT;
}

tritium_status tri_schema_compile(tri_schema *schema, tri_span text, tritium_error *error) {
    reader r = {schema, .error = error, .place = "#",
                .scalars = {schema, .budget = AUTOMATON_STEPS}};
    TRI_TRY(parse(text, &r.root, error));
    tritium_status status = read_values(&r);
    if (status == TRITIUM_OK)
        status = tri_schema_link(schema, TRI_ITEMS(r.branches, tri_branch), error);
    else
        tri_error_prefix(error, "the schema, at \"%.*s\"", TRI_SPAN_SHOWN(tri_span_of(r.place)));
    tri_interner_free(&r.scalars.automata);
    tri_interner_free(&r.sources);
    tri_buffer_free(&r.places);
    tri_buffer_free(&r.branches);
    tri_buffer_free(&r.scratch);
    json_decref(r.root);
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
    tri_buffer_free(&schema->text);
    tri_buffer_free(&schema->automata);
    tri_buffer_free(&schema->number_rules);
}
