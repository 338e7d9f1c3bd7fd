// The shapes of constants, strings and numbers.
#include <float.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/json.h"
#include "base/memory.h"
#include "text/grammar/compile/patterns.h"
#include "text/grammar/compile/shapes.h"

// The digit counts keep a number finite as a double, and stop a model from writing digits forever.
#define ANY_NUMBER "^-?(0|[1-9]\\d{0,17})(\\.\\d{1,20})?([eE][+-]?\\d{1,2})?$"

static const tri_span NO_PARTS = {"", 0};

// ---- Constants ----

// The fewest significant digits that give the number back.
static size_t precision_of(double real) {
    int digits = DBL_DIG;
    for (char text[32]; digits < DBL_DECIMAL_DIG; digits++) {
        snprintf(text, sizeof text, "%.*g", digits, real);
        if (strtod(text, NULL) == real) break;
    }
    return (size_t)digits;
}

// Equal numbers get one spelling, so that a set cannot have both 1 and 1.0.
static bool spell(const json_t *constant, tri_buffer *text) {
    const double real = json_real_value(constant);
    if (json_is_real(constant) && real == floor(real) && fabs(real) < 0x1p63) {
        tri_buffer_printf(text, "%lld", (long long)real);
        return !text->failed;
    }
    const size_t digits = json_is_real(constant) ? precision_of(real) : 0;
    return tri_json_append(constant, JSON_ENCODE_ANY | JSON_REAL_PRECISION(digits), text);
}

void tri_emit_constant(tri_compiler *c, json_t *constant) {
    if (json_is_array(constant) || json_is_object(constant)) {
        tri_emit_constant_container(c, constant);
        return;
    }
    if (c->document->rounded && fabs(json_real_value(constant)) >= 0x1p63)
        tri_waive(c, TRI_KW_CONST, "an integer beyond 64 bits can only be a bound");
    tri_buffer text = {0};
    const uint32_t spelling = spell(constant, &text)
                                  ? tri_intern(&c->schema->spellings, tri_buffer_span(&text))
                                  : TRI_NONE;
    c->steps -= (int64_t)(text.size / 64);
    tri_buffer_free(&text);
    tri_buffer_append(&c->literals, &spelling, sizeof spelling);
    tri_compiler_check(c, spelling != TRI_NONE && !c->literals.failed);
}

typedef struct literal {
    tri_span text;
    uint32_t spelling;
} literal;

static int compare_literals(const void *a, const void *b) {
    return tri_span_compare(((const literal *)a)->text, ((const literal *)b)->text);
}

void tri_emit_literals(tri_compiler *c) {
    uint32_t *spellings = TRI_ITEMS(c->literals, uint32_t);
    const uint32_t count = TRI_ITEM_COUNT(c->literals, uint32_t);
    if (count == 0 || !tri_compiler_ok(c)) return;
    literal *sorted = tri_alloc(count, sizeof *sorted);
    tri_compiler_check(c, sorted);
    if (!sorted) return;
    for (uint32_t i = 0; i < count; i++)
        sorted[i] = (literal){tri_interned(&c->schema->spellings, spellings[i]), spellings[i]};
    qsort(sorted, count, sizeof *sorted, compare_literals);
    tri_json_shape shape = {.kind = TRI_JSON_SHAPE_LITERALS};
    for (uint32_t i = 0; i < count; i++)
        if (i == 0 || sorted[i].spelling != sorted[i - 1].spelling)
            spellings[shape.count++] = sorted[i].spelling;
    free(sorted);
    tri_emit_shape(c, shape, (tri_span){c->literals.data, shape.count * sizeof *spellings});
    tri_buffer_truncate(&c->literals, 0);
}

// ---- Strings ----

static void add_expression(tri_buffer *list, tri_expression_kind kind, tri_span text,
                           tri_keyword keyword) {
    tri_buffer_append(list, &(tri_expression){kind, text, keyword}, sizeof(tri_expression));
}

static void add_avoided(tri_buffer *list, const tri_exclusion *exclusion) {
    const json_t *given = exclusion->rules->at[exclusion->violated];
    if (exclusion->violated == TRI_KW_PATTERN)
        add_expression(list, TRI_AVOID_PATTERN, tri_json_span(given), exclusion->cause);
    if (exclusion->violated == TRI_KW_CONST)
        add_expression(list, TRI_AVOID_TEXT, tri_json_span(given), exclusion->cause);
    for (size_t i = 0; exclusion->violated == TRI_KW_ENUM && i < json_array_size(given); i++)
        if (json_is_string(json_array_get(given, i)))
            add_expression(list, TRI_AVOID_TEXT, tri_json_span(json_array_get(given, i)),
                           exclusion->cause);
}

// A lenient schema drops as little as it can: first its patterns, then `minLength`, then `format`.
static uint32_t find_nearest_automaton(tri_compiler *c, tri_expression *list, size_t count,
                                       uint32_t min) {
    uint32_t found = tri_find_automaton(c, list, count, min);
    if (found != TRI_NONE || !tri_compiler_ok(c)) return found;
    size_t kept = 0;
    for (size_t i = 0; i < count; i++) {
        if (list[i].kind == TRI_MATCH_BUILT_IN)
            list[kept++] = list[i];
        else
            tri_waive(c, list[i].keyword, NULL);
    }
    found = tri_find_automaton(c, list, kept, min);
    if (found == TRI_NONE && min > 0) {
        tri_waive(c, TRI_KW_MIN_LENGTH, NULL);
        found = tri_find_automaton(c, list, kept, 0);
    }
    if (found != TRI_NONE) return found;
    tri_waive(c, TRI_KW_FORMAT, NULL);
    return tri_find_automaton(c, list, 0, 0);
}

void tri_emit_string(const tri_clause *clause) {
    tri_compiler *c = clause->c;
    tri_json_shape shape = {.kind = TRI_JSON_SHAPE_STRING};
    uint32_t min;
    tri_clause_range(clause, TRI_KW_MIN_LENGTH, TRI_KW_MAX_LENGTH, &min, &shape.max);
    tri_buffer list = {0};
    TRI_EACH (tri_conjunct, each, clause->conjuncts) {
        json_t *const *at = each->rules->at;
        const tri_string_format *format = tri_string_format_for(
            tri_json_span(at[TRI_KW_FORMAT]), tri_count_of(each->rules, TRI_KW_MAX_LENGTH, 0));
        if (format)
            add_expression(&list, TRI_MATCH_BUILT_IN, tri_span_of(format->pattern), TRI_KW_FORMAT);
        if (format && format->longest && format->longest < shape.max) shape.max = format->longest;
        if (at[TRI_KW_PATTERN])
            add_expression(&list, TRI_MATCH_PATTERN, tri_json_span(at[TRI_KW_PATTERN]),
                           TRI_KW_PATTERN);
    }
    TRI_EACH (tri_exclusion, each, clause->exclusions) add_avoided(&list, each);
    tri_compiler_check(c, !list.failed);
    shape.first = min > shape.max
                      ? TRI_NONE
                      : find_nearest_automaton(c, TRI_ITEMS(list, tri_expression),
                                               TRI_ITEM_COUNT(list, tri_expression), min);
    tri_buffer_free(&list);
    const uint32_t shortest =
        shape.first == TRI_NONE
            ? TRI_NONE
            : tri_automaton_distance(tri_automaton_at(c->schema, shape.first), 0);
    if (shortest != TRI_NONE && shortest <= shape.max)
        tri_emit_shape(c, shape, NO_PARTS);
    else
        tri_drop_shape(c,
                       "no string fits `pattern`, `format`, `minLength` and `maxLength` together");
}

// ---- Numbers ----

_Static_assert(TRI_KW_EXCLUSIVE_MAXIMUM - TRI_KW_MINIMUM == TRI_BOUND_BELOW,
               "the keywords are in the order of the bounds");

// Applies the clause's keywords. False if it has none.
static bool narrow_numbers(const tri_clause *clause, tri_number_rule *rule) {
    enum { STEPS_FOR_A_BOUND = 100 };
    size_t applied = 0;
    TRI_EACH (tri_conjunct, each, clause->conjuncts) {
        for (size_t k = TRI_KW_MINIMUM; k <= TRI_KW_MULTIPLE_OF; k++) {
            const json_t *given = each->rules->at[k];
            if (!given) continue;
            applied++;
            if (k != TRI_KW_MULTIPLE_OF)
                tri_number_rule_bound(rule, (tri_bound_kind)(k - TRI_KW_MINIMUM), given);
            else if (!tri_number_rule_divide(rule, json_number_value(given)))
                tri_waive(clause->c, TRI_KW_MULTIPLE_OF, "it has more than 15 digits");
        }
    }
    TRI_EACH (tri_exclusion, each, clause->exclusions) {
        if (each->violated < TRI_KW_MINIMUM || each->violated > TRI_KW_EXCLUSIVE_MAXIMUM) continue;
        applied++;
        const tri_bound_kind opposite = (tri_bound_kind)(TRI_KW_EXCLUSIVE_MAXIMUM - each->violated);
        tri_number_rule_bound(rule, opposite, each->rules->at[each->violated]);
    }
    clause->c->steps -= (int64_t)(applied * STEPS_FOR_A_BOUND);
    return applied > 0;
}

void tri_emit_number(const tri_clause *clause, bool integer) {
    tri_compiler *c = clause->c;
    tri_number_rule rule;
    tri_number_rule_start(&rule, integer);
    if (!narrow_numbers(clause, &rule) && !integer) {
        const tri_expression any = {TRI_MATCH_BUILT_IN, tri_span_of(ANY_NUMBER), TRI_KW_TYPE};
        const uint32_t automaton = tri_find_automaton(c, &any, 1, 0);
        tri_emit_shape(c, (tri_json_shape){TRI_JSON_SHAPE_ANY_NUMBER, .first = automaton},
                       NO_PARTS);
    } else if (tri_number_rule_is_possible(&rule)) {
        tri_emit_shape(c, (tri_json_shape){.kind = TRI_JSON_SHAPE_NUMBER},
                       (tri_span){(const char *)&rule, sizeof rule});
    } else {
        tri_drop_shape(c, integer
                              ? "no 64-bit integer fits the bounds and `multipleOf`"
                              : "no number of up to 15 digits fits the bounds and `multipleOf`");
    }
}
