#include "text/grammar/number.h"

#include <math.h>

#include "base/size.h"

enum { DECIMAL_DIGITS = 15 };
enum { BEFORE, AFTER_SIGN, AFTER_ZERO, IN_WHOLE_PART, AFTER_POINT, IN_FRACTION };

static uint64_t power_of_ten(uint32_t exponent) {
    static const uint64_t SMALL[] = {1,      10,      100,      1000,      10000,
                                     100000, 1000000, 10000000, 100000000, 1000000000};
    return SMALL[exponent % 10] * (exponent < 10 ? 1 : 10000000000);
}

// ---- Reading a number ----

// Whether the decade has a fitting magnitude that begins with the cursor's digits. With `exactly`,
// all further digits are zeros.
static bool can_reach(const tri_decade *decade, const tri_number_cursor *cursor, bool exactly) {
    if (cursor->digits > decade->digits) return false;
    const uint64_t unit = power_of_ten(decade->digits - cursor->digits);
    uint64_t low = cursor->value * unit, high = exactly ? low : low + (unit - 1);
    if (low < decade->low[cursor->negative]) low = decade->low[cursor->negative];
    if (high > decade->high[cursor->negative]) high = decade->high[cursor->negative];
    return low <= high && high - high % decade->step >= low;
}

static bool can_go_on(const tri_number_rule *rule, const tri_number_cursor *cursor) {
    const bool may_widen = cursor->phase <= AFTER_SIGN || cursor->phase == IN_WHOLE_PART;
    const size_t widest = may_widen ? TRI_INTEGER_DIGITS : cursor->whole_digits;
    for (size_t i = cursor->whole_digits; i <= widest; i++)
        if (can_reach(&rule->decades[i], cursor, false)) return true;
    return false;
}

static bool read_digit(tri_number_cursor *cursor, unsigned digit) {
    if (cursor->phase == AFTER_ZERO || cursor->digits == TRI_INTEGER_DIGITS) return false;
    if (cursor->phase <= AFTER_SIGN && digit == 0) {
        cursor->phase = AFTER_ZERO;
        return true;
    }
    cursor->phase = cursor->phase >= AFTER_POINT ? IN_FRACTION : IN_WHOLE_PART;
    cursor->value = 10 * cursor->value + digit;
    cursor->digits++;
    if (cursor->phase == IN_WHOLE_PART) cursor->whole_digits++;
    return true;
}

bool tri_number_step(const tri_number_rule *rule, tri_number_cursor *cursor, uint8_t byte) {
    if (byte == '-' && cursor->phase == BEFORE) {
        cursor->phase = AFTER_SIGN;
        cursor->negative = true;
    } else if (byte == '.' && (cursor->phase == AFTER_ZERO || cursor->phase == IN_WHOLE_PART)) {
        cursor->phase = AFTER_POINT;
        if (cursor->digits == rule->decades[cursor->whole_digits].digits) return false;
    } else if (byte < '0' || byte > '9' || !read_digit(cursor, (unsigned)(byte - '0'))) {
        return false;
    }
    return can_go_on(rule, cursor);
}

bool tri_number_is_whole(const tri_number_rule *rule, const tri_number_cursor *cursor) {
    return cursor->phase > AFTER_SIGN && cursor->phase != AFTER_POINT &&
           can_reach(&rule->decades[cursor->whole_digits], cursor, true);
}

// ---- Making the rule ----

bool tri_bound_allows(tri_bound_kind kind, int order) {
    if (order == 0) return kind == TRI_BOUND_AT_LEAST || kind == TRI_BOUND_AT_MOST;
    return (order > 0) == (kind <= TRI_BOUND_ABOVE);
}

void tri_number_rule_start(tri_number_rule *rule, bool integer) {
    for (uint32_t whole_digits = 0; whole_digits <= TRI_INTEGER_DIGITS; whole_digits++) {
        tri_decade *decade = &rule->decades[whole_digits];
        *decade = (tri_decade){.low = {1, 1}, .step = 1};
        if (!integer && whole_digits > DECIMAL_DIGITS) continue;
        decade->decimals = integer ? 0 : DECIMAL_DIGITS - whole_digits;
        decade->digits = whole_digits + decade->decimals;
        const uint64_t end = power_of_ten(decade->digits);
        for (size_t negative = 0; negative < 2; negative++) {
            decade->low[negative] = whole_digits ? end / 10 : negative; // there is no -0
            decade->high[negative] = end > INT64_MAX ? INT64_MAX : end - 1;
        }
    }
}

// The sign of units / 10^decimals - bound, as a validator that reads the number would find it.
static int compare(int64_t units, uint32_t decimals, const json_t *bound) {
    const double real = json_number_value(bound);
    if (decimals == 0 && (json_is_integer(bound) || (real == floor(real) && fabs(real) < 0x1p63))) {
        const int64_t exact = json_is_integer(bound) ? json_integer_value(bound) : (int64_t)real;
        return (units > exact) - (units < exact);
    }
    const double value = (double)units / (double)power_of_ten(decimals);
    return (value > real) - (value < real);
}

// Narrows a range of magnitudes to those that a bound lets through, by bisection.
static void narrow(uint64_t *low, uint64_t *high, int sign, uint32_t decimals, const json_t *bound,
                   tri_bound_kind kind) {
    const bool large_ones_fit = tri_bound_allows(kind, sign);
    if (*low > *high) return;
    uint64_t from = *low, end = *high + 1;
    while (from < end) {
        const uint64_t middle = from + (end - from) / 2;
        const bool fits = tri_bound_allows(kind, compare(sign * (int64_t)middle, decimals, bound));
        if (fits == large_ones_fit)
            end = middle;
        else
            from = middle + 1;
    }
    if (large_ones_fit)
        *low = from;
    else if (from > *low)
        *high = from - 1;
    else
        *low = *high + 1;
}

void tri_number_rule_bound(tri_number_rule *rule, tri_bound_kind kind, const json_t *bound) {
    for (tri_decade *decade = rule->decades; decade <= rule->decades + TRI_INTEGER_DIGITS; decade++)
        for (size_t negative = 0; negative < 2; negative++)
            narrow(&decade->low[negative], &decade->high[negative], negative ? -1 : 1,
                   decade->decimals, bound, kind);
}

typedef struct decimal {
    uint64_t units;
    uint32_t decimals;
} decimal;

static bool read_step(double real, decimal *step) {
    for (step->decimals = 0; step->decimals <= DECIMAL_DIGITS; step->decimals++) {
        const double scale = (double)power_of_ten(step->decimals), units = round(real * scale);
        if (units >= (double)power_of_ten(DECIMAL_DIGITS) || units / scale != real) continue;
        step->units = (uint64_t)units;
        return true;
    }
    return false;
}

// The least count of 10^-decimals that is a multiple of the step.
static uint64_t step_in(decimal step, uint32_t decimals) {
    for (; step.decimals > decimals; step.decimals--) {
        if (step.units % 2 == 0) step.units /= 2;
        if (step.units % 5 == 0) step.units /= 5;
    }
    uint64_t units;
    return tri_checked_mul(step.units, power_of_ten(decimals - step.decimals), &units) ? units
                                                                                       : UINT64_MAX;
}

// Of two numbers above 0; UINT64_MAX, which no magnitude reaches, when it is beyond that.
static uint64_t least_common_multiple(uint64_t a, uint64_t b) {
    uint64_t divisor = a, multiple;
    for (uint64_t rest = b; rest > 0;) {
        const uint64_t next = divisor % rest;
        divisor = rest;
        rest = next;
    }
    return tri_checked_mul(a / divisor, b, &multiple) ? multiple : UINT64_MAX;
}

bool tri_number_rule_divide(tri_number_rule *rule, double step) {
    decimal exact;
    if (!read_step(step, &exact)) return false;
    for (tri_decade *decade = rule->decades; decade <= rule->decades + TRI_INTEGER_DIGITS; decade++)
        decade->step = least_common_multiple(decade->step, step_in(exact, decade->decimals));
    return true;
}

bool tri_number_rule_is_possible(const tri_number_rule *rule) {
    return can_go_on(rule, &(tri_number_cursor){0}) ||
           can_go_on(rule, &(tri_number_cursor){.negative = true});
}
