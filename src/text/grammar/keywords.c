#include "text/grammar/keywords.h"

#include <math.h>

#include "base/string.h"
#include "text/grammar/formats.h"
#include "text/json_span.h"

typedef enum form {
    ANYTHING,
    A_STRING,
    A_NUMBER,
    A_COUNT,
    A_LIST,
    A_LIST_OF_ONE,
    NAMES,
    AN_OBJECT
} form;

typedef struct keyword {
    const char *name;
    form form;
    unsigned type; // that it constrains; 0 for one that is the whole schema
} keyword;

static const keyword KEYWORDS[] = {
    {"$ref", A_STRING, 0},
    {"anyOf", A_LIST, 0},
    {"allOf", A_LIST_OF_ONE, 0},
    {"enum", A_LIST, 0},
    {"const", ANYTHING, 0},
    {"minimum", A_NUMBER, TRI_TYPE_NUMBER},
    {"maximum", A_NUMBER, TRI_TYPE_NUMBER},
    {"exclusiveMinimum", A_NUMBER, TRI_TYPE_NUMBER},
    {"exclusiveMaximum", A_NUMBER, TRI_TYPE_NUMBER},
    {"multipleOf", A_NUMBER, TRI_TYPE_NUMBER},
    {"pattern", A_STRING, TRI_TYPE_STRING},
    {"format", A_STRING, TRI_TYPE_STRING},
    {"minLength", A_COUNT, TRI_TYPE_STRING},
    {"maxLength", A_COUNT, TRI_TYPE_STRING},
    {"items", ANYTHING, TRI_TYPE_ARRAY},
    {"prefixItems", A_LIST, TRI_TYPE_ARRAY},
    {"minItems", A_COUNT, TRI_TYPE_ARRAY},
    {"maxItems", A_COUNT, TRI_TYPE_ARRAY},
    {"properties", AN_OBJECT, TRI_TYPE_OBJECT},
    {"required", NAMES, TRI_TYPE_OBJECT},
    {"additionalProperties", ANYTHING, TRI_TYPE_OBJECT},
};

// These ask nothing of a document.
static bool is_annotation(const char *name) {
    static const char *const ANNOTATIONS[] = {
        "$schema",     "$id",     "$comment", "$defs",      "definitions", "title",
        "description", "default", "examples", "deprecated", "readOnly",    "writeOnly"};
    for (size_t i = 0; i < TRI_COUNT(ANNOTATIONS); i++)
        if (strcmp(name, ANNOTATIONS[i]) == 0) return true;
    return tri_starts_with(name, "x-");
}

unsigned tri_types_of(const json_t *value) {
    if (json_is_number(value)) {
        const double real = json_number_value(value);
        return TRI_TYPE_NUMBER | (real == floor(real) ? TRI_TYPE_INTEGER : 0);
    }
    if (json_is_string(value)) return TRI_TYPE_STRING;
    if (json_is_array(value)) return TRI_TYPE_ARRAY;
    if (json_is_object(value)) return TRI_TYPE_OBJECT;
    return json_is_boolean(value) ? TRI_TYPE_BOOLEAN : TRI_TYPE_NULL;
}

// What the value should have been, or NULL when it is that.
static const char *wanted_form(form wanted, const json_t *value) {
    switch (wanted) {
    case A_STRING: return json_is_string(value) ? NULL : "a string";
    case A_NUMBER: return json_is_number(value) ? NULL : "a number";
    case A_COUNT:
        return (tri_types_of(value) & TRI_TYPE_INTEGER) && json_number_value(value) >= 0
                   ? NULL
                   : "an integer, 0 or more";
    case A_LIST: return json_array_size(value) ? NULL : "an array that is not empty";
    case A_LIST_OF_ONE: return json_array_size(value) == 1 ? NULL : "an array of just one schema";
    case NAMES:
        for (size_t i = 0; i < json_array_size(value); i++) {
            const json_t *name = json_array_get(value, i);
            if (!json_is_string(name) || strlen(json_string_value(name)) < json_string_length(name))
                return "an array of names";
        }
        return json_is_array(value) ? NULL : "an array of names";
    case AN_OBJECT: return json_is_object(value) ? NULL : "an object";
    default: return NULL;
    }
}

static tritium_status find_keyword(const char *name, const json_t *value, const keyword **found,
                                   tritium_error *error) {
    for (*found = KEYWORDS; *found < KEYWORDS + TRI_COUNT(KEYWORDS); ++*found) {
        if (strcmp(name, (*found)->name) != 0) continue;
        const char *wanted = wanted_form((*found)->form, value);
        return wanted ? TRI_FAIL(error, TRITIUM_BAD_ARGUMENT, "`%s` must be %s", name, wanted)
                      : TRITIUM_OK;
    }
    return TRI_FAIL(error, TRITIUM_UNSUPPORTED, "the keyword `%.*s` cannot be enforced; %s",
                    TRI_SPAN_SHOWN(tri_span_of(name)),
                    strcmp(name, "oneOf") == 0 ? "use `anyOf`" : "remove it");
}

static tritium_status add_type(const json_t *name, unsigned *types, tritium_error *error) {
    static const char *const TYPES[] = {"null",   "boolean", "integer", "number",
                                        "string", "array",   "object"};
    for (size_t i = 0; i < TRI_COUNT(TYPES); i++) {
        if (!tri_json_equals(name, TYPES[i])) continue;
        *types |= 1U << i;
        return TRITIUM_OK;
    }
    return TRI_FAIL(error, TRITIUM_BAD_ARGUMENT,
                    "`type` must be null, boolean, integer, number, string, array or object, in "
                    "quotes, or an array of those");
}

static tritium_status read_types(const json_t *type, unsigned *types, tritium_error *error) {
    if (!json_array_size(type)) return add_type(type, types, error);
    for (size_t i = 0; i < json_array_size(type); i++)
        TRI_TRY(add_type(json_array_get(type, i), types, error));
    return TRITIUM_OK;
}

// `type` narrows a list of constants, as `const` does an `enum`. Other pairs would need the
// intersection of two schemas.
static tritium_status check_company(json_t *schema, const char *whole, tritium_error *error) {
    const bool constants = strcmp(whole, "enum") == 0 || strcmp(whole, "const") == 0;
    const char *name;
    json_t *value;
    json_object_foreach (schema, name, value) {
        const bool narrows =
            !strcmp(name, "type") || !strcmp(name, "enum") || !strcmp(name, "const");
        if (strcmp(name, whole) == 0 || is_annotation(name) || (constants && narrows)) continue;
        return TRI_FAIL(error, TRITIUM_UNSUPPORTED,
                        "`%s` beside `%s` cannot be enforced; move it inside, or remove it", name,
                        whole);
    }
    return TRITIUM_OK;
}

tritium_status tri_keywords_read(json_t *schema, tri_keywords *keywords, tritium_error *error) {
    *keywords = (tri_keywords){0};
    if (json_is_false(schema)) return TRITIUM_OK;
    if (schema && !json_is_true(schema) && !json_is_object(schema))
        return TRI_FAIL(error, TRITIUM_BAD_ARGUMENT, "a schema must be an object, true or false");
    const char *name, *whole = NULL;
    json_t *value;
    json_object_foreach (schema, name, value) {
        if (strcmp(name, "type") == 0) {
            TRI_TRY(read_types(value, &keywords->types, error));
        } else if (!is_annotation(name)) {
            const keyword *known;
            TRI_TRY(find_keyword(name, value, &known, error));
            keywords->constrained |= known->type;
            if (!known->type) whole = name;
        }
    }
    if (!keywords->types)
        keywords->types = keywords->constrained ? keywords->constrained : TRI_ALL_TYPES;
    const json_t *format_name = json_object_get(schema, "format");
    const tri_string_format *format;
    if (format_name) TRI_TRY(tri_string_format_find(tri_json_span(format_name), &format, error));
    return whole ? check_company(schema, whole, error) : TRITIUM_OK;
}
