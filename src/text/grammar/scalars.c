#include "text/grammar/scalars.h"

#include <float.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/json_write.h"
#include "text/grammar/formats.h"
#include "text/json_span.h"

// The counts keep a number finite as a double, and a reply from running on in digits.
#define ANY_NUMBER "^-?(0|[1-9]\\d{0,17})(\\.\\d{1,20})?([eE][+-]?\\d{1,2})?$"

uint32_t tri_read_count(const json_t *rules, const char *keyword, uint32_t otherwise) {
    const json_t *count = json_object_get(rules, keyword);
    return count ? (uint32_t)fmin(json_number_value(count), INT32_MAX) : otherwise;
}

// The fewest significant digits that give the number back.
static size_t precision_of(double real) {
    int digits = DBL_DIG;
    for (char text[32]; digits < DBL_DECIMAL_DIG; digits++) {
        snprintf(text, sizeof text, "%.*g", digits, real);
        if (strtod(text, NULL) == real) break;
    }
    return (size_t)digits;
}

tritium_status tri_make_literal(tri_scalar_maker *maker, const json_t *constant,
                                tri_json_shape *shape, tritium_error *error) {
    tri_buffer *text = &maker->schema->text;
    const size_t start = text->size;
    const size_t digits = json_is_real(constant) ? precision_of(json_real_value(constant)) : 0;
    if (!tri_json_append(constant, JSON_ENCODE_ANY | JSON_REAL_PRECISION(digits), text))
        return TRI_NO_MEMORY(error, "the schema");
    *shape = (tri_json_shape){TRI_JSON_SHAPE_LITERAL, .first = (uint32_t)start,
                              .count = (uint32_t)(text->size - start)};
    return TRITIUM_OK;
}

static tritium_status build_automaton(tri_scalar_maker *maker, const char *own, tri_span pattern,
                                      uint32_t least, tritium_error *error) {
    tri_automaton *automaton = tri_buffer_extend(&maker->schema->automata, sizeof *automaton);
    if (!automaton) return TRI_NO_MEMORY(error, "the schema");
    tri_program program = {0};
    tritium_status status = tri_program_add(&program, tri_span_of(own), error);
    if (status == TRITIUM_OK) status = tri_program_add(&program, pattern, error);
    if (status == TRITIUM_OK)
        status = tri_automaton_build(automaton, &program, least, &maker->budget, error);
    else
        tri_error_prefix(error, "the `pattern` \"%.*s\"", TRI_SPAN_SHOWN(pattern));
    tri_program_free(&program);
    return status;
}

// For texts of at least `least` characters that match a pattern of ours and one of the schema's.
static tritium_status find_automaton(tri_scalar_maker *maker, const char *own, tri_span pattern,
                                     uint32_t least, uint32_t *index, tritium_error *error) {
    tri_buffer key = {0};
    tri_buffer_printf(&key, "%u %s\n", least, own);
    tri_buffer_append(&key, pattern.data, pattern.size);
    *index = key.failed ? TRI_NONE : tri_intern(&maker->automata, tri_buffer_span(&key));
    tri_buffer_free(&key);
    if (*index == TRI_NONE) return TRI_NO_MEMORY(error, "the schema");
    if (*index < TRI_ITEM_COUNT(maker->schema->automata, tri_automaton)) return TRITIUM_OK;
    return build_automaton(maker, own, pattern, least, error);
}

tritium_status tri_make_string(tri_scalar_maker *maker, const json_t *rules, tri_json_shape *shape,
                               tritium_error *error) {
    static const tri_string_format NO_FORMAT = {.pattern = ""};
    const tri_string_format *format = &NO_FORMAT;
    const json_t *name = json_object_get(rules, "format");
    if (name) TRI_TRY(tri_string_format_find(tri_json_span(name), &format, error));
    *shape = (tri_json_shape){TRI_JSON_SHAPE_STRING,
                              .most = tri_read_count(rules, "maxLength", TRI_NONE)};
    if (format->longest && format->longest < shape->most) shape->most = format->longest;
    TRI_TRY(find_automaton(maker, format->pattern, tri_json_span(json_object_get(rules, "pattern")),
                           tri_read_count(rules, "minLength", 0), &shape->first, error));
    const uint32_t shortest =
        tri_automaton_distance(&TRI_ITEMS(maker->schema->automata, tri_automaton)[shape->first], 0);
    if (shortest == TRI_NONE || shortest > shape->most)
        return TRI_FAIL(
            error, TRITIUM_BAD_ARGUMENT,
            "no string fits its `pattern`, `format`, `minLength` and `maxLength` together");
    return TRITIUM_OK;
}

tritium_status tri_make_number(tri_scalar_maker *maker, const json_t *rules, bool integer,
                               tri_json_shape *shape, tritium_error *error) {
    if (!rules && !integer) {
        *shape = (tri_json_shape){.kind = TRI_JSON_SHAPE_ANY_NUMBER};
        return find_automaton(maker, ANY_NUMBER, tri_span_of(""), 0, &shape->first, error);
    }
    tri_buffer *made = &maker->schema->number_rules;
    *shape =
        (tri_json_shape){TRI_JSON_SHAPE_NUMBER, .first = TRI_ITEM_COUNT(*made, tri_number_rule)};
    if (!rules && maker->free_integers) {
        shape->first = maker->free_integers - 1;
        return TRITIUM_OK;
    }
    if (!rules) maker->free_integers = shape->first + 1;
    tri_number_rule *rule = tri_buffer_extend(made, sizeof *rule);
    if (!rule) return TRI_NO_MEMORY(error, "the schema");
    return tri_number_rule_read(rule, rules, integer, error);
}
