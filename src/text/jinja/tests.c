// Jinja's tests, as in `x is defined`.
#include "text/jinja/builtins.h"
#include "text/jinja/operators.h"
#include "text/jinja/print.h"

#define KIND(name) (1 << TRI_VALUE_##name)

// Jinja's undefined has a length and items, and can be called, so it passes those tests.
enum {
    NUMBERS = KIND(BOOL) | KIND(INT) | KIND(FLOAT),
    SEQUENCES = KIND(UNDEFINED) | KIND(STR) | KIND(LIST) | KIND(TUPLE) | KIND(DICT),
    ITERABLES = SEQUENCES | KIND(GENERATOR) | KIND(LOOP),
    CALLABLES = KIND(UNDEFINED) | KIND(LOOP) | KIND(MACRO) | KIND(FUNCTION)
};

static tri_value is_kind(tri_jinja *j, const tri_call *c) {
    (void)j;
    return tri_bool(c->variant & 1 << c->self.kind);
}

static tri_value is_bool(tri_jinja *j, const tri_call *c) {
    (void)j;
    return tri_bool(c->self.kind == TRI_VALUE_BOOL && c->self.integer == c->variant);
}

static tri_value is_escaped(tri_jinja *j, const tri_call *c) {
    (void)j;
    return tri_bool(c->self.markup);
}

static tri_value is_same(tri_jinja *j, const tri_call *c) {
    const tri_value a = c->self, b = c->argument[0];
    if (a.kind != b.kind) return tri_bool(false);
    if (tri_is_list(a) || a.kind == TRI_VALUE_DICT)
        return tri_bool(a.list.items == b.list.items && a.list.count == b.list.count);
    return tri_bool(tri_value_equal(j, a, b));
}

static tri_value has_remainder(tri_jinja *j, const tri_call *c) {
    const tri_value divisor = tri_argument_or(c->argument[0], tri_int(2));
    const tri_value rest = tri_operate(j, c->self, TRI_OPERATOR_MODULO, divisor);
    return tri_bool(tri_value_equal(j, rest, tri_int(c->variant)));
}

static tri_value has_case(tri_jinja *j, const tri_call *c) {
    const char *method = c->variant == TRI_CASE_LOWER ? "islower" : "isupper";
    return tri_string_call(j, tri_print(j, c->self), method, (tri_list){0});
}

static tri_value compares(tri_jinja *j, const tri_call *c) {
    return tri_operate(j, c->self, (tri_operator)c->variant, c->argument[0]);
}

static tri_value is_filter(tri_jinja *j, const tri_call *c) {
    return tri_bool(tri_is_filter(tri_str_span(tri_print(j, c->self))));
}

static tri_value is_test(tri_jinja *j, const tri_call *c) {
    return tri_bool(tri_builtin_find(tri_value_tests, tri_str_span(tri_print(j, c->self))));
}

const tri_builtin tri_value_tests[] = {{"defined", "", is_kind, ~KIND(UNDEFINED)},
                                       {"undefined", "", is_kind, KIND(UNDEFINED)},
                                       {"none", "", is_kind, KIND(NONE)},
                                       {"boolean", "", is_kind, KIND(BOOL)},
                                       {"integer", "", is_kind, KIND(INT)},
                                       {"float", "", is_kind, KIND(FLOAT)},
                                       {"number", "", is_kind, NUMBERS},
                                       {"string", "", is_kind, KIND(STR)},
                                       {"mapping", "", is_kind, KIND(DICT)},
                                       {"sequence", "", is_kind, SEQUENCES},
                                       {"iterable", "", is_kind, ITERABLES},
                                       {"callable", "", is_kind, CALLABLES},
                                       {"true", "", is_bool, true},
                                       {"false", "", is_bool, false},
                                       {"escaped", "", is_escaped, 0},
                                       {"sameas", "other", is_same, 0},
                                       {"even", "", has_remainder, 0},
                                       {"odd", "", has_remainder, 1},
                                       {"divisibleby", "num", has_remainder, 0},
                                       {"lower", "", has_case, TRI_CASE_LOWER},
                                       {"upper", "", has_case, TRI_CASE_UPPER},
                                       {"in", "seq", compares, TRI_OPERATOR_IN},
                                       {"==", "other", compares, TRI_OPERATOR_EQUAL},
                                       {"eq", "other", compares, TRI_OPERATOR_EQUAL},
                                       {"equalto", "other", compares, TRI_OPERATOR_EQUAL},
                                       {"!=", "other", compares, TRI_OPERATOR_NOT_EQUAL},
                                       {"ne", "other", compares, TRI_OPERATOR_NOT_EQUAL},
                                       {"<", "other", compares, TRI_OPERATOR_LESS},
                                       {"lt", "other", compares, TRI_OPERATOR_LESS},
                                       {"lessthan", "other", compares, TRI_OPERATOR_LESS},
                                       {"<=", "other", compares, TRI_OPERATOR_AT_MOST},
                                       {"le", "other", compares, TRI_OPERATOR_AT_MOST},
                                       {">", "other", compares, TRI_OPERATOR_GREATER},
                                       {"gt", "other", compares, TRI_OPERATOR_GREATER},
                                       {"greaterthan", "other", compares, TRI_OPERATOR_GREATER},
                                       {">=", "other", compares, TRI_OPERATOR_AT_LEAST},
                                       {"ge", "other", compares, TRI_OPERATOR_AT_LEAST},
                                       {"filter", "", is_filter, 0},
                                       {"test", "", is_test, 0},
                                       {0}};
