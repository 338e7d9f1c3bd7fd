// Validates a constant against a schema, so that an `enum` keeps only the values that also fit the
// keywords around it.
#include <math.h>

#include "text/grammar/compile/patterns.h"

// NOLINTBEGIN(misc-no-recursion): tri_compiler_descend limits the depth

typedef struct trial {
    tri_compiler *c;
    json_t *value;
    const tri_rules *rules;
    tri_verdict_kind kind;
} trial;

static json_t *keyword_of(trial t, tri_keyword keyword) {
    return t.kind == TRI_FOR_SOME_VALIDATOR ? tri_binding(t.rules, keyword) : t.rules->at[keyword];
}

static bool part_fits(trial t, json_t *part, json_t *schema) {
    return !schema || tri_fits(t.c, part, tri_rules_of(t.c, schema), t.kind);
}

// For a schema that the value must break.
static trial opposite(trial t) {
    t.kind = t.kind == TRI_FOR_SOME_VALIDATOR ? TRI_FOR_EVERY_VALIDATOR : TRI_FOR_SOME_VALIDATOR;
    return t;
}

static void waive_if_present(trial t, tri_keyword keyword) {
    if (keyword_of(t, keyword)) tri_waive(t.c, keyword, NULL);
}

static bool count_fits(trial t, size_t count, tri_keyword least, tri_keyword most) {
    return count >= tri_count_of(t.rules, least, 0) &&
           count <= tri_count_of(t.rules, most, TRI_NONE);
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
    for (size_t i = 0; i < count && tri_compiler_is_well(c); i++)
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

static bool number_fits(trial t) {
    json_t *const *at = t.rules->at;
    for (size_t kind = 0; kind < TRI_BOUND_KINDS; kind++) {
        const json_t *bound = at[TRI_KW_MINIMUM + kind];
        if (bound && !tri_bound_allows((tri_bound_kind)kind, compare_numbers(t.value, bound)))
            return false;
    }
    return !at[TRI_KW_MULTIPLE_OF] || is_multiple(t.value, at[TRI_KW_MULTIPLE_OF]);
}

static bool string_fits(trial t) {
    const tri_span text = tri_json_span(t.value);
    size_t length = 0;
    for (size_t i = 0; i < text.size; i++) length += (text.data[i] & 0xC0) != 0x80;
    t.c->steps -= (int64_t)(text.size / 64);
    const json_t *pattern = t.rules->at[TRI_KW_PATTERN];
    return count_fits(t, length, TRI_KW_MIN_LENGTH, TRI_KW_MAX_LENGTH) &&
           (!pattern || tri_matches(t.c, TRI_KW_PATTERN, tri_json_span(pattern), text,
                                    t.kind == TRI_FOR_EVERY_VALIDATOR));
}

// ---- Containers ----

static bool array_fits(trial t) {
    const size_t count = json_array_size(t.value);
    for (size_t i = 0; i < count; i++) {
        json_t *item = json_array_get(t.value, i);
        if (!part_fits(t, item, tri_item_schema(t.rules, i))) return false;
        if (t.rules->at[TRI_KW_UNIQUE_ITEMS] && is_among(t.c, item, t.value, i)) return false;
    }
    waive_if_present(t, TRI_KW_CONTAINS);
    waive_if_present(t, TRI_KW_UNEVALUATED_ITEMS);
    return count_fits(t, count, TRI_KW_MIN_ITEMS, TRI_KW_MAX_ITEMS);
}

static bool has_all(trial t, const json_t *names) {
    for (size_t i = 0; i < json_array_size(names) && tri_compiler_step(t.c); i++)
        if (!json_object_get(t.value, json_string_value(json_array_get(names, i)))) return false;
    return true;
}

static bool property_fits(trial t, const char *name, json_t *member) {
    for (size_t k = TRI_KW_DEPENDENCIES; k <= TRI_KW_DEPENDENT_SCHEMAS; k++) {
        json_t *needs = json_object_get(keyword_of(t, (tri_keyword)k), name);
        if (json_is_array(needs) ? !has_all(t, needs) : !part_fits(t, t.value, needs)) return false;
    }
    json_t *key = json_string(name);
    bool fits = tri_compiler_check(t.c, key) && tri_compiler_step(t.c) &&
                part_fits(t, key, keyword_of(t, TRI_KW_PROPERTY_NAMES));
    json_decref(key);
    tri_buffer terms = {0};
    tri_add_property_terms(t.c, t.rules, name, &terms);
    tri_compiler_check(t.c, !terms.failed);
    for (uint32_t i = 0; fits && i < TRI_ITEM_COUNT(terms, tri_term); i++)
        fits = tri_fits(t.c, member, TRI_ITEMS(terms, tri_term)[i].rules, t.kind);
    tri_buffer_free(&terms);
    return fits;
}

static bool object_fits(trial t) {
    const char *name;
    json_t *member;
    json_object_foreach (t.value, name, member)
        if (!property_fits(t, name, member)) return false;
    waive_if_present(t, TRI_KW_UNEVALUATED_PROPERTIES);
    return has_all(t, t.rules->at[TRI_KW_REQUIRED]) &&
           count_fits(t, json_object_size(t.value), TRI_KW_MIN_PROPERTIES, TRI_KW_MAX_PROPERTIES);
}

// ---- Schemas ----

static bool fits_locally(trial t, bool is_listed) {
    json_t *only = keyword_of(t, TRI_KW_CONST);
    const json_t *list = is_listed && !only ? NULL : keyword_of(t, TRI_KW_ENUM);
    if (!(tri_type_of(t.value) & t.rules->types) || (only && !tri_are_equal(t.c, t.value, only)) ||
        (list && !is_among(t.c, t.value, list, json_array_size(list))))
        return false;
    waive_if_present(t, TRI_KW_DYNAMIC_REF);
    waive_if_present(t, TRI_KW_RECURSIVE_REF);
    if (json_is_number(t.value)) return number_fits(t);
    if (json_is_string(t.value)) return string_fits(t);
    if (json_is_array(t.value)) return array_fits(t);
    return !json_is_object(t.value) || object_fits(t);
}

static size_t count_fitting(trial t, const json_t *schemas) {
    size_t count = 0;
    for (size_t i = 0; i < json_array_size(schemas) && tri_compiler_is_well(t.c); i++)
        count += part_fits(t, t.value, json_array_get(schemas, i));
    return count;
}

static bool fits_condition(trial t, json_t *condition) {
    json_t *then = tri_json_member(t.rules->json, "then");
    json_t *otherwise = tri_json_member(t.rules->json, "else");
    return (part_fits(t, t.value, condition) && part_fits(t, t.value, then)) ||
           (!part_fits(opposite(t), t.value, condition) && part_fits(t, t.value, otherwise));
}

static bool fits_parts(trial t) {
    json_t *const *at = t.rules->at;
    if (!part_fits(t, t.value, at[TRI_KW_REF])) return false;
    if (count_fitting(t, at[TRI_KW_ALL_OF]) < json_array_size(at[TRI_KW_ALL_OF])) return false;
    if (at[TRI_KW_ANY_OF] && count_fitting(t, at[TRI_KW_ANY_OF]) == 0) return false;
    if (at[TRI_KW_ONE_OF] && (count_fitting(t, at[TRI_KW_ONE_OF]) == 0 ||
                              count_fitting(opposite(t), at[TRI_KW_ONE_OF]) > 1))
        return false;
    if (at[TRI_KW_NOT] && part_fits(opposite(t), t.value, at[TRI_KW_NOT])) return false;
    return !keyword_of(t, TRI_KW_IF) || fits_condition(t, at[TRI_KW_IF]);
}

bool tri_fits(tri_compiler *c, json_t *value, const tri_rules *rules, tri_verdict_kind kind) {
    if (!tri_compiler_descend(c)) return false;
    const trial t = {c, value, rules, kind};
    const bool fits = fits_locally(t, false) && fits_parts(t);
    tri_compiler_ascend(c);
    return fits;
}

// NOLINTEND(misc-no-recursion)

bool tri_fits_locally(tri_compiler *c, json_t *value, const tri_rules *rules, bool is_listed) {
    return tri_compiler_step(c) &&
           fits_locally((trial){c, value, rules, TRI_FOR_EVERY_VALIDATOR}, is_listed);
}
