#include "text/jinja/operators.h"

#include <math.h>

#include "text/jinja/number.h"
#include "text/jinja/print.h"

const char *tri_operator_spelling(tri_operator op) {
    static const char *const SPELLINGS[] = {"+",  "-",  "~", "*",  "/", "//", "%",  "**",
                                            "==", "!=", "<", "<=", ">", ">=", "in", "not in"};
    return SPELLINGS[op];
}

// ---- Numbers ----

static bool power_overflows(int64_t base, int64_t exponent, int64_t *result) {
    for (*result = 1; exponent > 0; exponent /= 2)
        if ((exponent % 2 && __builtin_mul_overflow(*result, base, result)) ||
            (exponent > 1 && __builtin_mul_overflow(base, base, &base)))
            return true;
    return false;
}

// The remainder has the divisor's sign.
static int64_t modulo(int64_t a, int64_t b) {
    const int64_t rest = b == -1 ? 0 : a % b;
    return rest != 0 && (rest < 0) != (b < 0) ? rest + b : rest;
}

static int64_t on_integers(tri_jinja *j, int64_t a, tri_operator op, int64_t b) {
    int64_t result = 0;
    bool overflows;
    switch (op) {
    case TRI_OPERATOR_ADD: overflows = __builtin_add_overflow(a, b, &result); break;
    case TRI_OPERATOR_SUBTRACT: overflows = __builtin_sub_overflow(a, b, &result); break;
    case TRI_OPERATOR_MULTIPLY: overflows = __builtin_mul_overflow(a, b, &result); break;
    case TRI_OPERATOR_POWER: overflows = power_overflows(a, b, &result); break;
    case TRI_OPERATOR_MODULO: return modulo(a, b);
    default:
        overflows = a == INT64_MIN && b == -1;
        if (!overflows) result = a / b - (a % b != modulo(a, b));
    }
    if (overflows) tri_number_overflow(j);
    return result;
}

static double on_reals(double a, tri_operator op, double b) {
    switch (op) {
    case TRI_OPERATOR_ADD: return a + b;
    case TRI_OPERATOR_SUBTRACT: return a - b;
    case TRI_OPERATOR_MULTIPLY: return a * b;
    case TRI_OPERATOR_DIVIDE: return a / b;
    case TRI_OPERATOR_POWER: return pow(a, b);
    default: break;
    }
    double rest = fmod(a, b);
    if (rest != 0 && (rest < 0) != (b < 0)) rest += b;
    return op == TRI_OPERATOR_MODULO ? copysign(rest, b) : copysign(round((a - rest) / b), a / b);
}

static tri_value on_numbers(tri_jinja *j, tri_value a, tri_operator op, tri_value b) {
    const bool divides = op >= TRI_OPERATOR_DIVIDE && op <= TRI_OPERATOR_MODULO;
    const bool inverts = op == TRI_OPERATOR_POWER && tri_value_real(j, b) < 0;
    if ((divides && !tri_value_is_true(b)) || (inverts && !tri_value_is_true(a)))
        tri_jinja_fail(j, "division by zero");
    if (tri_is_integer(a) && tri_is_integer(b) && op != TRI_OPERATOR_DIVIDE &&
        (op != TRI_OPERATOR_POWER || b.integer >= 0))
        return tri_int(on_integers(j, a.integer, op, b.integer));
    return tri_float(on_reals(tri_value_real(j, a), op, tri_value_real(j, b)));
}

tri_value tri_negate(tri_jinja *j, tri_value number) {
    if (tri_is_integer(number)) return on_numbers(j, tri_int(0), TRI_OPERATOR_SUBTRACT, number);
    return tri_float(-tri_value_real(j, number));
}

// ---- Strings and lists ----

static bool is_sequence(tri_value value) {
    return value.kind >= TRI_VALUE_STR && value.kind <= TRI_VALUE_TUPLE;
}

static tri_value concatenate(tri_jinja *j, tri_value a, tri_value b) {
    if (a.kind != TRI_VALUE_STR) {
        for (size_t i = 0; i < b.list.count; i++) tri_list_push(j, &a.list, b.list.items[i]);
        return tri_collection(a.kind, a.list);
    }
    if (b.markup && !a.markup) a.str = tri_str_escape(j, a.str);
    if (a.markup && !b.markup) b.str = tri_str_escape(j, b.str);
    a.markup |= b.markup;
    tri_str_append(j, &a.str, b.str);
    return a;
}

static tri_value repeat(tri_jinja *j, tri_value sequence, int64_t times) {
    if (times <= 0)
        return sequence.kind == TRI_VALUE_STR ? tri_string(TRI_EMPTY_STR)
                                              : tri_collection(sequence.kind, (tri_list){0});
    tri_value result = sequence;
    while (tri_value_is_true(sequence) && --times > 0) result = concatenate(j, result, sequence);
    return result;
}

// ---- Any values ----

static bool holds(tri_jinja *j, tri_value a, tri_operator op, tri_value b) {
    switch (op) {
    case TRI_OPERATOR_EQUAL: return tri_value_equal(j, a, b);
    case TRI_OPERATOR_NOT_EQUAL: return !tri_value_equal(j, a, b);
    case TRI_OPERATOR_LESS: return tri_value_less(j, a, b);
    case TRI_OPERATOR_AT_MOST: return tri_value_less(j, a, b) || tri_value_equal(j, a, b);
    case TRI_OPERATOR_GREATER: return tri_value_less(j, b, a);
    case TRI_OPERATOR_AT_LEAST: return tri_value_less(j, b, a) || tri_value_equal(j, a, b);
    default: return tri_value_contains(j, b, a) == (op == TRI_OPERATOR_IN);
    }
}

tri_value tri_operate(tri_jinja *j, tri_value a, tri_operator op, tri_value b) {
    if (op >= TRI_OPERATOR_EQUAL) return tri_bool(holds(j, a, op, b));
    if (op == TRI_OPERATOR_JOIN)
        return concatenate(j, tri_string(tri_print(j, a)), tri_string(tri_print(j, b)));
    if (tri_is_number(a) && tri_is_number(b)) return on_numbers(j, a, op, b);
    if (op == TRI_OPERATOR_ADD && is_sequence(a) && a.kind == b.kind) return concatenate(j, a, b);
    if (op == TRI_OPERATOR_MULTIPLY && is_sequence(a) && tri_is_integer(b))
        return repeat(j, a, b.integer);
    if (op == TRI_OPERATOR_MULTIPLY && is_sequence(b) && tri_is_integer(a))
        return repeat(j, b, a.integer);
    if (op == TRI_OPERATOR_MODULO && a.kind == TRI_VALUE_STR)
        return tri_string(tri_format_percent(j, a.str, b));
    if (a.kind == TRI_VALUE_UNDEFINED || b.kind == TRI_VALUE_UNDEFINED)
        tri_value_refuse(j, a.kind == TRI_VALUE_UNDEFINED ? a : b, "an operand");
    tri_jinja_fail(j, "'%s' does not work on %s and %s", tri_operator_spelling(op),
                   tri_value_describe(a), tri_value_describe(b));
}
