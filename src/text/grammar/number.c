#include "text/grammar/number.h"

#include <math.h>

#include "base/error.h"
#include "base/size.h"

enum { DECIMAL_DIGITS = 15 };
enum { BEFORE, AFTER_SIGN, AFTER_ZERO, IN_WHOLE_PART, AFTER_POINT, IN_FRACTION };

static uint64_t power_of_ten(uint32_t exponent) {
    uint64_t power = 1;
    while (exponent-- > 0) power *= 10;
    return power;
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

static const struct {
    const char *keyword;
    int side; // of the bound on which numbers fit
    bool inclusive;
} BOUNDS[] = {{"minimum", 1, true},
              {"exclusiveMinimum", 1, false},
              {"maximum", -1, true},
              {"exclusiveMaximum", -1, false}};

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
                   size_t kind) {
    const bool large_ones_fit = sign == BOUNDS[kind].side;
    uint64_t from = *low, end = *high + 1;
    while (from < end) {
        const uint64_t middle = from + (end - from) / 2;
        const int order = BOUNDS[kind].side * compare(sign * (int64_t)middle, decimals, bound);
        const bool fits = order > 0 || (order == 0 && BOUNDS[kind].inclusive);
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

typedef struct decimal {
    uint64_t units; // 0 for none
    uint32_t decimals;
} decimal;

static tritium_status read_step(const json_t *step, decimal *out, tritium_error *error) {
    *out = (decimal){0};
    if (!step) return TRITIUM_OK;
    const double real = json_number_value(step);
    if (real <= 0) return TRI_FAIL(error, TRITIUM_BAD_ARGUMENT, "`multipleOf` must be above 0");
    for (; out->decimals <= DECIMAL_DIGITS; out->decimals++) {
        const double scale = (double)power_of_ten(out->decimals), units = round(real * scale);
        if (units >= (double)power_of_ten(DECIMAL_DIGITS) || units / scale != real) continue;
        out->units = (uint64_t)units;
        return TRITIUM_OK;
    }
    return TRI_FAIL(error, TRITIUM_UNSUPPORTED, "`multipleOf` has more than %d digits",
                    DECIMAL_DIGITS);
}

// The least count of 10^-decimals that is a multiple of the step.
static uint64_t step_in(decimal step, uint32_t decimals) {
    if (step.units == 0) return 1;
    for (; step.decimals > decimals; step.decimals--) {
        if (step.units % 2 == 0) step.units /= 2;
        if (step.units % 5 == 0) step.units /= 5;
    }
    uint64_t units;
    return tri_checked_mul(step.units, power_of_ten(decimals - step.decimals), &units) ? units
                                                                                       : UINT64_MAX;
}

static tri_decade make_decade(const json_t *schema, decimal step, uint32_t whole_digits,
                              bool integer) {
    if (!integer && whole_digits > DECIMAL_DIGITS) return (tri_decade){.low = {1, 1}, .step = 1};
    const uint32_t decimals = integer ? 0 : DECIMAL_DIGITS - whole_digits;
    tri_decade decade = {.step = step_in(step, decimals), .digits = whole_digits + decimals};
    const uint64_t end = power_of_ten(decade.digits);
    for (size_t negative = 0; negative < 2; negative++) {
        uint64_t *low = &decade.low[negative], *high = &decade.high[negative];
        *low = whole_digits ? end / 10 : negative; // there is no -0
        *high = end > INT64_MAX ? INT64_MAX : end - 1;
        for (size_t kind = 0; kind < TRI_COUNT(BOUNDS); kind++) {
            const json_t *bound = json_object_get(schema, BOUNDS[kind].keyword);
            if (bound) narrow(low, high, negative ? -1 : 1, decimals, bound, kind);
        }
    }
    return decade;
}

tritium_status tri_number_rule_read(tri_number_rule *rule, const json_t *schema, bool integer,
                                    tritium_error *error) {
    decimal step;
    TRI_TRY(read_step(json_object_get(schema, "multipleOf"), &step, error));
    for (uint32_t i = 0; i <= TRI_INTEGER_DIGITS; i++)
        rule->decades[i] = make_decade(schema, step, i, integer);
    if (can_go_on(rule, &(tri_number_cursor){0}) ||
        can_go_on(rule, &(tri_number_cursor){.negative = true}))
        return TRITIUM_OK;
    return TRI_FAIL(error, TRITIUM_BAD_ARGUMENT, "no %s fits its bounds and `multipleOf`",
                    integer ? "64-bit integer" : "number of up to 15 digits");
}
