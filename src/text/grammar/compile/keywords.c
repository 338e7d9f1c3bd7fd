#include "text/grammar/compile/keywords.h"

#include <math.h>

typedef enum form { ANYTHING, A_STRING, A_NUMBER, A_COUNT, A_LIST, SCHEMAS, NAMES, AN_OBJECT } form;

static const struct {
    const char *name;
    form form;
    unsigned type; // that it constrains; 0 for all
    tri_draft since;
} KEYWORDS[TRI_KEYWORD_COUNT] = {
    [TRI_KW_TYPE] = {"type", .form = ANYTHING},
    [TRI_KW_ENUM] = {"enum", .form = A_LIST},
    [TRI_KW_CONST] = {"const", .since = TRI_DRAFT_6},
    [TRI_KW_REF] = {"$ref", .form = A_STRING},
    [TRI_KW_DYNAMIC_REF] = {"$dynamicRef", A_STRING, .since = TRI_DRAFT_2020},
    [TRI_KW_RECURSIVE_REF] = {"$recursiveRef", A_STRING, .since = TRI_DRAFT_2019},
    [TRI_KW_ALL_OF] = {"allOf", .form = SCHEMAS},
    [TRI_KW_ANY_OF] = {"anyOf", .form = SCHEMAS},
    [TRI_KW_ONE_OF] = {"oneOf", .form = SCHEMAS},
    [TRI_KW_NOT] = {"not", .form = ANYTHING},
    [TRI_KW_IF] = {"if", .since = TRI_DRAFT_7},
    [TRI_KW_MINIMUM] = {"minimum", A_NUMBER, .type = TRI_TYPE_NUMBER},
    [TRI_KW_EXCLUSIVE_MINIMUM] = {"exclusiveMinimum", A_NUMBER, .type = TRI_TYPE_NUMBER},
    [TRI_KW_MAXIMUM] = {"maximum", A_NUMBER, .type = TRI_TYPE_NUMBER},
    [TRI_KW_EXCLUSIVE_MAXIMUM] = {"exclusiveMaximum", A_NUMBER, .type = TRI_TYPE_NUMBER},
    [TRI_KW_MULTIPLE_OF] = {"multipleOf", A_NUMBER, .type = TRI_TYPE_NUMBER},
    [TRI_KW_PATTERN] = {"pattern", A_STRING, .type = TRI_TYPE_STRING},
    [TRI_KW_FORMAT] = {"format", A_STRING, .type = TRI_TYPE_STRING},
    [TRI_KW_MIN_LENGTH] = {"minLength", A_COUNT, .type = TRI_TYPE_STRING},
    [TRI_KW_MAX_LENGTH] = {"maxLength", A_COUNT, .type = TRI_TYPE_STRING},
    [TRI_KW_ITEMS] = {"items", ANYTHING, .type = TRI_TYPE_ARRAY},
    [TRI_KW_PREFIX_ITEMS] = {"prefixItems", A_LIST, TRI_TYPE_ARRAY, TRI_DRAFT_2020},
    [TRI_KW_MIN_ITEMS] = {"minItems", A_COUNT, .type = TRI_TYPE_ARRAY},
    [TRI_KW_MAX_ITEMS] = {"maxItems", A_COUNT, .type = TRI_TYPE_ARRAY},
    [TRI_KW_UNIQUE_ITEMS] = {"uniqueItems", ANYTHING, .type = TRI_TYPE_ARRAY},
    [TRI_KW_CONTAINS] = {"contains", ANYTHING, TRI_TYPE_ARRAY, TRI_DRAFT_6},
    [TRI_KW_UNEVALUATED_ITEMS] = {"unevaluatedItems", ANYTHING, TRI_TYPE_ARRAY, TRI_DRAFT_2019},
    [TRI_KW_PROPERTIES] = {"properties", AN_OBJECT, .type = TRI_TYPE_OBJECT},
    [TRI_KW_PATTERN_PROPERTIES] = {"patternProperties", AN_OBJECT, .type = TRI_TYPE_OBJECT},
    [TRI_KW_ADDITIONAL_PROPERTIES] = {"additionalProperties", ANYTHING, .type = TRI_TYPE_OBJECT},
    [TRI_KW_UNEVALUATED_PROPERTIES] = {"unevaluatedProperties", ANYTHING, TRI_TYPE_OBJECT,
                                       TRI_DRAFT_2019},
    [TRI_KW_PROPERTY_NAMES] = {"propertyNames", ANYTHING, TRI_TYPE_OBJECT, TRI_DRAFT_6},
    [TRI_KW_REQUIRED] = {"required", NAMES, .type = TRI_TYPE_OBJECT},
    [TRI_KW_MIN_PROPERTIES] = {"minProperties", A_COUNT, .type = TRI_TYPE_OBJECT},
    [TRI_KW_MAX_PROPERTIES] = {"maxProperties", A_COUNT, .type = TRI_TYPE_OBJECT},
    [TRI_KW_DEPENDENCIES] = {"dependencies", AN_OBJECT, .type = TRI_TYPE_OBJECT},
    [TRI_KW_DEPENDENT_REQUIRED] = {"dependentRequired", AN_OBJECT, TRI_TYPE_OBJECT, TRI_DRAFT_2019},
    [TRI_KW_DEPENDENT_SCHEMAS] = {"dependentSchemas", AN_OBJECT, TRI_TYPE_OBJECT, TRI_DRAFT_2019},
};

const char *tri_keyword_name(tri_keyword keyword) {
    return KEYWORDS[keyword].name;
}

uint64_t tri_keywords_for(unsigned types) {
    uint64_t set = 0;
    for (size_t k = TRI_KW_TYPE + 1; k < TRI_KEYWORD_COUNT; k++)
        if (!KEYWORDS[k].type || KEYWORDS[k].type & types) set |= TRI_KW_BIT(k);
    return set;
}

tri_draft tri_draft_of(const json_t *root) {
    const tri_span name = tri_json_span(json_object_get(root, "$schema"));
    if (tri_span_contains(name, "/draft-07")) return TRI_DRAFT_7;
    if (tri_span_contains(name, "/draft-06")) return TRI_DRAFT_6;
    if (tri_span_contains(name, "/draft-0")) return TRI_DRAFT_4;
    return tri_span_contains(name, "/2019-09") ? TRI_DRAFT_2019 : TRI_DRAFT_2020;
}

unsigned tri_type_of(const json_t *value) {
    if (json_is_number(value)) {
        const double real = json_number_value(value);
        return real == floor(real) ? TRI_TYPE_INTEGER : TRI_TYPE_FRACTION;
    }
    if (json_is_string(value)) return TRI_TYPE_STRING;
    if (json_is_array(value)) return TRI_TYPE_ARRAY;
    if (json_is_object(value)) return TRI_TYPE_OBJECT;
    return json_is_boolean(value) ? TRI_TYPE_BOOLEAN : TRI_TYPE_NULL;
}

uint32_t tri_count_of(const tri_rules *rules, tri_keyword keyword, uint32_t otherwise) {
    const json_t *count = rules->at[keyword];
    return count ? (uint32_t)fmin(json_number_value(count), INT32_MAX) : otherwise;
}

json_t *tri_constant_at(const tri_rules *rules, size_t index) {
    if (rules->at[TRI_KW_CONST]) return index == 0 ? rules->at[TRI_KW_CONST] : NULL;
    return json_array_get(rules->at[TRI_KW_ENUM], index);
}

json_t *tri_item_schema(const tri_rules *rules, size_t index) {
    json_t *own = json_array_get(rules->at[TRI_KW_PREFIX_ITEMS], index);
    return own ? own : rules->at[TRI_KW_ITEMS];
}

// ---- Reading a schema ----

static bool is_list_of_names(const json_t *list) {
    for (size_t i = 0; i < json_array_size(list); i++) {
        const json_t *name = json_array_get(list, i);
        if (!json_is_string(name) || strlen(json_string_value(name)) < json_string_length(name))
            return false;
    }
    return json_is_array(list);
}

// What the value should have been, or NULL when it is that.
static const char *wanted_form(form wanted, const json_t *value) {
    switch (wanted) {
    case A_STRING: return json_is_string(value) ? NULL : "a string";
    case A_NUMBER: return json_is_number(value) ? NULL : "a number";
    case A_COUNT:
        return tri_type_of(value) == TRI_TYPE_INTEGER && json_number_value(value) >= 0
                   ? NULL
                   : "an integer, 0 or more";
    case A_LIST: return json_is_array(value) ? NULL : "an array";
    case SCHEMAS: return json_array_size(value) ? NULL : "an array that is not empty";
    case NAMES: return is_list_of_names(value) ? NULL : "an array of names";
    case AN_OBJECT: return json_is_object(value) ? NULL : "an object";
    default: return NULL;
    }
}

static tritium_status check_dependencies(json_t *dependencies, tritium_error *error) {
    const char *name;
    json_t *needs;
    json_object_foreach (dependencies, name, needs)
        if (json_is_array(needs) && !is_list_of_names(needs))
            return TRI_FAIL(error, TRITIUM_BAD_ARGUMENT, "what \"%.*s\" depends on must be names",
                            TRI_SPAN_SHOWN(tri_span_of(name)));
    return TRITIUM_OK;
}

static tritium_status add_type(const json_t *name, unsigned *types, tritium_error *error) {
    static const char *const TYPES[] = {"null",   "boolean", "integer", "number",
                                        "string", "array",   "object"};
    for (size_t i = 0; i < TRI_COUNT(TYPES); i++) {
        if (!tri_json_equals(name, TYPES[i])) continue;
        *types |= 1U << i == TRI_TYPE_FRACTION ? TRI_TYPE_NUMBER : 1U << i;
        return TRITIUM_OK;
    }
    return TRI_FAIL(error, TRITIUM_BAD_ARGUMENT,
                    "`type` must be null, boolean, integer, number, string, array or object, in "
                    "quotes, or an array of those");
}

static tritium_status read_types(const json_t *type, unsigned *types, tritium_error *error) {
    *types = 0;
    if (!json_array_size(type)) return add_type(type, types, error);
    for (size_t i = 0; i < json_array_size(type); i++)
        TRI_TRY(add_type(json_array_get(type, i), types, error));
    return TRITIUM_OK;
}

static tritium_status read_required(tri_rules *rules, tritium_error *error) {
    const json_t *names = rules->at[TRI_KW_REQUIRED];
    if (json_array_size(names)) rules->required = json_object();
    for (size_t i = 0; i < json_array_size(names); i++)
        if (json_object_set(rules->required, json_string_value(json_array_get(names, i)),
                            json_true()))
            return TRI_NO_MEMORY(error, "the schema");
    return TRITIUM_OK;
}

// In draft 4, the exclusive keyword is a flag on the other.
static void modernise_bound(json_t **inclusive, json_t **exclusive) {
    if (!json_is_boolean(*exclusive)) return;
    *exclusive = json_is_true(*exclusive) ? *inclusive : NULL;
    if (*exclusive) *inclusive = NULL;
}

// Keeps only what asserts something, under the name that the latest draft has for it.
static void gather(json_t *schema, tri_draft draft, tri_rules *rules) {
    json_t **at = rules->at;
    at[TRI_KW_REF] = tri_json_member(schema, "$ref");
    if (at[TRI_KW_REF] && draft <= TRI_DRAFT_7) return; // those drafts ignore its siblings
    for (size_t k = TRI_KW_TYPE; k < TRI_KEYWORD_COUNT; k++) {
        // Some libraries write null for a keyword that is not set.
        at[k] = (k == TRI_KW_CONST ? json_object_get : tri_json_member)(schema, KEYWORDS[k].name);
        if (draft < KEYWORDS[k].since) rules->optional |= TRI_KW_BIT(k);
    }
    rules->optional |= TRI_KW_BIT(TRI_KW_FORMAT);
    if (draft >= TRI_DRAFT_2019) rules->optional |= TRI_KW_BIT(TRI_KW_DEPENDENCIES);

    modernise_bound(&at[TRI_KW_MINIMUM], &at[TRI_KW_EXCLUSIVE_MINIMUM]);
    modernise_bound(&at[TRI_KW_MAXIMUM], &at[TRI_KW_EXCLUSIVE_MAXIMUM]);
    if (json_is_array(at[TRI_KW_ITEMS])) {
        at[TRI_KW_PREFIX_ITEMS] = at[TRI_KW_ITEMS];
        at[TRI_KW_ITEMS] = tri_json_member(schema, "additionalItems");
        rules->optional &= ~TRI_KW_BIT(TRI_KW_PREFIX_ITEMS);
    }
    if (json_is_false(at[TRI_KW_UNIQUE_ITEMS])) at[TRI_KW_UNIQUE_ITEMS] = NULL;
    if (!tri_string_format_find(tri_json_span(at[TRI_KW_FORMAT]))) at[TRI_KW_FORMAT] = NULL;
}

tritium_status tri_rules_read(json_t *schema, tri_draft draft, tri_rules *rules,
                              tritium_error *error) {
    *rules = (tri_rules){schema, .types = TRI_ALL_TYPES};
    if (json_is_false(schema)) *rules = (tri_rules){schema, .present = TRI_KW_BIT(TRI_KW_TYPE)};
    if (!schema || json_is_boolean(schema)) return TRITIUM_OK;
    if (!json_is_object(schema))
        return TRI_FAIL(error, TRITIUM_BAD_ARGUMENT, "a schema must be an object, true or false");

    gather(schema, draft, rules);
    for (size_t k = TRI_KW_TYPE; k < TRI_KEYWORD_COUNT; k++) {
        if (!rules->at[k]) continue;
        const char *wanted = wanted_form(KEYWORDS[k].form, rules->at[k]);
        if (wanted)
            return TRI_FAIL(error, TRITIUM_BAD_ARGUMENT, "`%s` must be %s", KEYWORDS[k].name,
                            wanted);
        if (k >= TRI_KW_DEPENDENCIES) TRI_TRY(check_dependencies(rules->at[k], error));
        rules->present |= TRI_KW_BIT(k);
        rules->constrained |= KEYWORDS[k].type;
    }
    if (rules->at[TRI_KW_MULTIPLE_OF] && json_number_value(rules->at[TRI_KW_MULTIPLE_OF]) <= 0)
        return TRI_FAIL(error, TRITIUM_BAD_ARGUMENT, "`multipleOf` must be above 0");
    if (rules->at[TRI_KW_TYPE]) TRI_TRY(read_types(rules->at[TRI_KW_TYPE], &rules->types, error));
    return read_required(rules, error);
}
