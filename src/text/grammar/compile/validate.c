// Validates a constant against a schema, so that an `enum` keeps only the values that also fit the
// keywords around it.
#include <math.h>

#include "text/grammar/compile/patterns.h"

// NOLINTBEGIN(misc-no-recursion): tri_compiler_descend limits the depth

typedef struct validation {
    tri_compiler *c;
    json_t *value;
    const tri_rules *rules;
    tri_validators kind;
} validation;

static json_t *keyword_of(validation v, tri_keyword keyword) {
    return v.kind == TRI_FOR_SOME_VALIDATOR ? tri_mandatory(v.rules, keyword)
                                            : v.rules->at[keyword];
}

static bool part_fits(validation v, json_t *part, json_t *schema) {
    return !schema || tri_fits(v.c, part, tri_rules_of(v.c, schema), v.kind);
}

// For a schema that the value must violate.
static validation opposite(validation v) {
    v.kind = v.kind == TRI_FOR_SOME_VALIDATOR ? TRI_FOR_EVERY_VALIDATOR : TRI_FOR_SOME_VALIDATOR;
    return v;
}

static void waive_if_present(validation v, tri_keyword keyword) {
    if (keyword_of(v, keyword)) tri_waive(v.c, keyword, NULL);
}

static bool count_fits(validation v, size_t count, tri_keyword min, tri_keyword max) {
    return count >= tri_count_of(v.rules, min, 0) && count <= tri_count_of(v.rules, max, TRI_NONE);
}

// ---- Scalars ----

static int compare_numbers(const json_t *a, const json_t *b) {
    if (json_is_integer(a) && json_is_integer(b))
        return (json_integer_value(a) > json_integer_value(b)) -
               (json_integer_value(a) < json_integer_value(b));
    return (json_number_value(a) > json_number_value(b)) -
           (json_number_value(a) < json_number_value(b));
}

bool tri_are_equal(tri_compiler *c, json_t *a, json_t *b) {
    if (!b || !tri_compiler_step(c)) return false;
    if (json_is_number(a) && json_is_number(b)) return compare_numbers(a, b) == 0;
    if (json_typeof(a) != json_typeof(b)) return false;
    if (json_is_string(a)) return json_equal(a, b);
    for (size_t i = 0; i < json_array_size(a); i++)
        if (!tri_are_equal(c, json_array_get(a, i), json_array_get(b, i))) return false;
    const char *name;
    json_t *member;
    json_object_foreach (a, name, member)
        if (!tri_are_equal(c, member, json_object_get(b, name))) return false;
    return json_array_size(a) == json_array_size(b) && json_object_size(a) == json_object_size(b);
}

// Whether the value is among the first `count` of the list.
static bool is_among(tri_compiler *c, json_t *value, const json_t *list, size_t count) {
    for (size_t i = 0; i < count && tri_compiler_ok(c); i++)
        if (tri_are_equal(c, value, json_array_get(list, i))) return true;
    return false;
}

static bool is_multiple(const json_t *value, const json_t *step) {
    if (json_is_integer(value) && json_is_integer(step))
        return json_integer_value(value) % json_integer_value(step) == 0;
    // In decimal, 0.07 is a multiple of 0.01, though the quotient of their doubles is not whole.
    const double quotient = json_number_value(value) / json_number_value(step);
    return fabs(quotient - round(quotient)) <= 0x1p-51 * fabs(quotient);
}

static bool number_fits(validation v) {
    json_t *const *at = v.rules->at;
    for (size_t kind = 0; kind < TRI_BOUND_KINDS; kind++) {
        const json_t *bound = at[TRI_KW_MINIMUM + kind];
        if (bound && !tri_bound_allows((tri_bound_kind)kind, compare_numbers(v.value, bound)))
            return false;
    }
    return !at[TRI_KW_MULTIPLE_OF] || is_multiple(v.value, at[TRI_KW_MULTIPLE_OF]);
}

static bool string_fits(validation v) {
    const tri_span text = tri_json_span(v.value);
    size_t length = 0;
    for (size_t i = 0; i < text.size; i++) length += (text.data[i] & 0xC0) != 0x80;
    v.c->steps -= (int64_t)(text.size / 64);
    const json_t *pattern = v.rules->at[TRI_KW_PATTERN];
    return count_fits(v, length, TRI_KW_MIN_LENGTH, TRI_KW_MAX_LENGTH) &&
           (!pattern || tri_matches(v.c, TRI_KW_PATTERN, tri_json_span(pattern), text,
                                    v.kind == TRI_FOR_EVERY_VALIDATOR));
}

// ---- Containers ----

static bool array_fits(validation v) {
    const size_t count = json_array_size(v.value);
    for (size_t i = 0; i < count; i++) {
        json_t *item = json_array_get(v.value, i);
        if (!part_fits(v, item, tri_item_schema(v.rules, i))) return false;
        if (v.rules->at[TRI_KW_UNIQUE_ITEMS] && is_among(v.c, item, v.value, i)) return false;
    }
    waive_if_present(v, TRI_KW_CONTAINS);
    waive_if_present(v, TRI_KW_UNEVALUATED_ITEMS);
    return count_fits(v, count, TRI_KW_MIN_ITEMS, TRI_KW_MAX_ITEMS);
}

static bool has_all(validation v, const json_t *names) {
    for (size_t i = 0; i < json_array_size(names) && tri_compiler_step(v.c); i++)
        if (!json_object_get(v.value, json_string_value(json_array_get(names, i)))) return false;
    return true;
}

static bool property_fits(validation v, const char *name, json_t *member) {
    for (size_t k = TRI_KW_DEPENDENCIES; k <= TRI_KW_DEPENDENT_SCHEMAS; k++) {
        json_t *needs = json_object_get(keyword_of(v, (tri_keyword)k), name);
        if (json_is_array(needs) ? !has_all(v, needs) : !part_fits(v, v.value, needs)) return false;
    }
    json_t *key = json_string(name);
    bool fits = tri_compiler_check(v.c, key) && tri_compiler_step(v.c) &&
                part_fits(v, key, keyword_of(v, TRI_KW_PROPERTY_NAMES));
    json_decref(key);
    tri_buffer terms = {0};
    tri_add_property_terms(v.c, v.rules, name, &terms);
    tri_compiler_check(v.c, !terms.failed);
    for (uint32_t i = 0; fits && i < TRI_ITEM_COUNT(terms, tri_term); i++)
        fits = tri_fits(v.c, member, TRI_ITEMS(terms, tri_term)[i].rules, v.kind);
    tri_buffer_free(&terms);
    return fits;
}

static bool object_fits(validation v) {
    const char *name;
    json_t *member;
    json_object_foreach (v.value, name, member)
        if (!property_fits(v, name, member)) return false;
    waive_if_present(v, TRI_KW_UNEVALUATED_PROPERTIES);
    return has_all(v, v.rules->at[TRI_KW_REQUIRED]) &&
           count_fits(v, json_object_size(v.value), TRI_KW_MIN_PROPERTIES, TRI_KW_MAX_PROPERTIES);
}

// ---- Schemas ----

static bool fits_locally(validation v, bool is_listed) {
    json_t *only = keyword_of(v, TRI_KW_CONST);
    const json_t *list = is_listed && !only ? NULL : keyword_of(v, TRI_KW_ENUM);
    if (!(tri_type_of(v.value) & v.rules->types) || (only && !tri_are_equal(v.c, v.value, only)) ||
        (list && !is_among(v.c, v.value, list, json_array_size(list))))
        return false;
    waive_if_present(v, TRI_KW_DYNAMIC_REF);
    waive_if_present(v, TRI_KW_RECURSIVE_REF);
    if (json_is_number(v.value)) return number_fits(v);
    if (json_is_string(v.value)) return string_fits(v);
    if (json_is_array(v.value)) return array_fits(v);
    return !json_is_object(v.value) || object_fits(v);
}

static size_t count_fitting(validation v, const json_t *schemas) {
    size_t count = 0;
    for (size_t i = 0; i < json_array_size(schemas) && tri_compiler_ok(v.c); i++)
        count += part_fits(v, v.value, json_array_get(schemas, i));
    return count;
}

static bool fits_condition(validation v, json_t *condition) {
    json_t *then = tri_json_member(v.rules->json, "then");
    json_t *otherwise = tri_json_member(v.rules->json, "else");
    return (part_fits(v, v.value, condition) && part_fits(v, v.value, then)) ||
           (!part_fits(opposite(v), v.value, condition) && part_fits(v, v.value, otherwise));
}

static bool fits_parts(validation v) {
    json_t *const *at = v.rules->at;
    if (!part_fits(v, v.value, at[TRI_KW_REF])) return false;
    if (count_fitting(v, at[TRI_KW_ALL_OF]) < json_array_size(at[TRI_KW_ALL_OF])) return false;
    if (at[TRI_KW_ANY_OF] && count_fitting(v, at[TRI_KW_ANY_OF]) == 0) return false;
    if (at[TRI_KW_ONE_OF] && (count_fitting(v, at[TRI_KW_ONE_OF]) == 0 ||
                              count_fitting(opposite(v), at[TRI_KW_ONE_OF]) > 1))
        return false;
    if (at[TRI_KW_NOT] && part_fits(opposite(v), v.value, at[TRI_KW_NOT])) return false;
    return !keyword_of(v, TRI_KW_IF) || fits_condition(v, at[TRI_KW_IF]);
}

bool tri_fits(tri_compiler *c, json_t *value, const tri_rules *rules, tri_validators kind) {
    if (!tri_compiler_descend(c)) return false;
    const validation v = {c, value, rules, kind};
    const bool fits = fits_locally(v, false) && fits_parts(v);
    tri_compiler_ascend(c);
    return fits;
}

// NOLINTEND(misc-no-recursion)

bool tri_fits_locally(tri_compiler *c, json_t *value, const tri_rules *rules, bool is_listed) {
    return tri_compiler_step(c) &&
           fits_locally((validation){c, value, rules, TRI_FOR_EVERY_VALIDATOR}, is_listed);
}
