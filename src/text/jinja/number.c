#include "text/jinja/number.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

enum { MAX_PRECISION = 100, MAX_EXPONENT = 1 << 30, DOUBLE_DIGITS = 17 };

void tri_number_overflow(tri_jinja *j) {
    tri_jinja_fail(j, "an integer does not fit in 64 bits");
}

int64_t tri_number_truncate(tri_jinja *j, double real) {
    if (!(fabs(real) < 0x1p63)) tri_number_overflow(j);
    return (int64_t)real;
}

// ---- Reading ----

static int peek(tri_span text, size_t at) {
    return at < text.size ? text.data[at] : 0;
}

static bool is_digit(tri_span text, size_t at, int64_t base) {
    const int value = tri_hex_value((uint32_t)peek(text, at));
    return value >= 0 && value < base;
}

// Appends the digits from `at` on, and returns where they end.
static size_t read_digits(tri_jinja *j, tri_span text, size_t at, int64_t base, tri_str *digits) {
    while (is_digit(text, at, base)) {
        tri_str_append_bytes(j, digits, (tri_span){text.data + at++, 1}, false);
        if (peek(text, at) == '_' && is_digit(text, at + 1, base)) at++;
    }
    return at;
}

static int64_t integer_of(tri_jinja *j, tri_str digits, int64_t base) {
    int64_t value = 0;
    for (size_t i = 0; i < digits.size; i++)
        if (__builtin_mul_overflow(value, base, &value) ||
            __builtin_add_overflow(value, tri_hex_value((uint32_t)digits.data[i]), &value))
            tri_number_overflow(j);
    return value;
}

static int base_of_prefix(tri_span text) {
    const int letter = peek(text, 0) == '0' ? peek(text, 1) | 0x20 : 0;
    return letter == 'x' ? 16 : letter == 'o' ? 8 : letter == 'b' ? 2 : 0;
}

// Reads what follows a float's whole digits. strtod is given digits and an exponent, because its
// decimal point depends on the locale.
static double read_float(tri_jinja *j, tri_span text, tri_str digits, size_t *at) {
    const size_t whole = digits.size;
    if (peek(text, *at) == '.' && is_digit(text, *at + 1, 10))
        *at = read_digits(j, text, *at + 1, 10, &digits);
    int64_t exponent = 0;
    const int sign = peek(text, *at + 1);
    const size_t first = *at + 1 + (sign == '-' || sign == '+');
    if ((peek(text, *at) | 0x20) == 'e' && is_digit(text, first, 10)) {
        tri_str written = TRI_EMPTY_STR;
        *at = read_digits(j, text, first, 10, &written);
        exponent = written.size > 9 ? MAX_EXPONENT : integer_of(j, written, 10);
        if (sign == '-') exponent = -exponent;
    }
    char suffix[32];
    const int size =
        snprintf(suffix, sizeof suffix, "e%" PRId64, exponent - (int64_t)(digits.size - whole));
    tri_str_append_bytes(j, &digits, (tri_span){suffix, (size_t)size + 1}, false);
    return strtod(digits.data, NULL);
}

tri_value tri_number_read(tri_jinja *j, tri_span text, bool integers_only, size_t *size) {
    tri_str digits = TRI_EMPTY_STR;
    const int base = base_of_prefix(text);
    if (base && is_digit(text, 2, base)) {
        *size = read_digits(j, text, 2, base, &digits);
        return tri_int(integer_of(j, digits, base));
    }
    const size_t whole = *size = read_digits(j, text, 0, 10, &digits);
    if (whole == 0) return TRI_ABSENT;
    const double real = integers_only ? 0 : read_float(j, text, digits, size);
    return *size > whole ? tri_float(real) : tri_int(integer_of(j, digits, 10));
}

static tri_span without_sign(tri_jinja *j, tri_str text, int *sign) {
    const tri_span bare = tri_str_span(tri_str_strip(j, text, NULL, TRI_STR_START | TRI_STR_END));
    *sign = peek(bare, 0) == '-' ? -1 : 1;
    return tri_span_from(bare, *sign < 0 || peek(bare, 0) == '+');
}

tri_value tri_number_parse_int(tri_jinja *j, tri_str text, int64_t base) {
    int sign;
    const tri_span bare = without_sign(j, text, &sign);
    if (base == 0) base = base_of_prefix(bare) ? base_of_prefix(bare) : 10;
    if (base < 2 || base > 16) tri_jinja_fail(j, "an integer's base must be 0, or from 2 to 16");
    tri_str digits = TRI_EMPTY_STR;
    const size_t end = read_digits(j, bare, base_of_prefix(bare) == base ? 2 : 0, base, &digits);
    return digits.size && end == bare.size ? tri_int(sign * integer_of(j, digits, base))
                                           : TRI_ABSENT;
}

// `word` is in lower case.
static bool is_word_in_any_case(tri_span text, const char *word) {
    size_t at = 0;
    while (word[at] && (peek(text, at) | 0x20) == word[at]) at++;
    return !word[at] && at == text.size;
}

tri_value tri_number_parse_float(tri_jinja *j, tri_str text) {
    int sign;
    const tri_span bare = without_sign(j, text, &sign);
    if (is_word_in_any_case(bare, "nan")) return tri_float((double)NAN);
    if (is_word_in_any_case(bare, "inf") || is_word_in_any_case(bare, "infinity"))
        return tri_float(sign * HUGE_VAL);
    tri_str digits = TRI_EMPTY_STR;
    size_t at = read_digits(j, bare, 0, 10, &digits);
    if (at == 0 && !(peek(bare, 0) == '.' && is_digit(bare, 1, 10))) return TRI_ABSENT;
    if (peek(bare, at) == '.' && !is_digit(bare, at + 1, 10) && peek(bare, at + 1) != '.') at++;
    const double real = read_float(j, bare, digits, &at);
    return at == bare.size ? tri_float(sign * real) : TRI_ABSENT;
}

// ---- Writing ----

void tri_number_write_rounded(tri_jinja *j, tri_str *out, double real, char conversion,
                              int64_t precision) {
    if (precision > MAX_PRECISION) tri_jinja_fail(j, "a precision is over %d", MAX_PRECISION);
    tri_jinja_spend(j, 64);
    char text[320 + MAX_PRECISION];
    snprintf(text, sizeof text,
             conversion == 'e'   ? "%.*e"
             : conversion == 'f' ? "%.*f"
                                 : "%.*g",
             (int)precision, __builtin_isnan(real) ? fabs(real) : real);
    const size_t whole = strspn(text, "+-0123456789einfa");
    tri_str_append_bytes(j, out, (tri_span){text, whole}, false);
    if (!text[whole]) return;
    tri_str_write(j, out, ".");
    tri_str_write(j, out, text + whole + strcspn(text + whole, "0123456789"));
}

void tri_number_write(tri_jinja *j, tri_str *out, tri_value number) {
    char text[48];
    if (tri_is_integer(number)) {
        snprintf(text, sizeof text, "%" PRId64, number.integer);
        tri_str_write(j, out, text);
        return;
    }
    int decimals = -1;
    do {
        tri_jinja_spend(j, 16);
        snprintf(text, sizeof text, "%.*e", ++decimals, number.real);
    } while (decimals < DOUBLE_DIGITS - 1 && strtod(text, NULL) != number.real);
    const long exponent =
        __builtin_isfinite(number.real) ? strtol(strrchr(text, 'e') + 1, NULL, 10) : 0;
    if (exponent < -4 || exponent >= 16)
        tri_number_write_rounded(j, out, number.real, 'e', decimals);
    else
        tri_number_write_rounded(j, out, number.real, 'f',
                                 decimals > exponent ? decimals - exponent : 1);
}
