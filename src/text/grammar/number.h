// An integer, or a number with bounds, read a byte at a time. It has no exponent. An integer fits
// 64 bits; any other has at most 15 digits, so that it means the same as a decimal and as a double.
#pragma once

#include <jansson.h>

#include "tritium.h"

enum { TRI_INTEGER_DIGITS = 19 };

// The allowed magnitudes among the numbers with a given count of digits before the point, as
// integers in units of their last decimal place.
typedef struct tri_decade {
    uint64_t low[2], high[2]; // for positive and negative numbers
    uint64_t step;            // `multipleOf`
    uint32_t digits;          // on both sides of the point
    uint32_t decimals;        // after it
} tri_decade;

typedef struct tri_number_rule {
    tri_decade decades[TRI_INTEGER_DIGITS + 1]; // a lone 0 before the point counts as no digit
} tri_number_rule;

// A bound's negation is at the mirrored place in this list.
typedef enum tri_bound_kind {
    TRI_BOUND_AT_LEAST,
    TRI_BOUND_ABOVE,
    TRI_BOUND_AT_MOST,
    TRI_BOUND_BELOW,
    TRI_BOUND_KINDS
} tri_bound_kind;

// `order` is the sign of the number minus the bound.
bool tri_bound_allows(tri_bound_kind kind, int order);

// A rule starts with all numbers, or all integers, and is then narrowed.
void tri_number_rule_start(tri_number_rule *rule, bool integer);
void tri_number_rule_bound(tri_number_rule *rule, tri_bound_kind kind, const json_t *bound);

// Keeps the multiples of a step above 0. False, with nothing done, if it has more than 15 digits.
bool tri_number_rule_divide(tri_number_rule *rule, double step);

bool tri_number_rule_is_possible(const tri_number_rule *rule);

// Start from {0}.
typedef struct tri_number_cursor {
    uint64_t value; // of the digits so far, without the point
    uint16_t phase, negative;
    uint16_t digits, whole_digits;
} tri_number_cursor;

bool tri_number_step(const tri_number_rule *rule, tri_number_cursor *cursor, uint8_t byte);
bool tri_number_is_whole(const tri_number_rule *rule, const tri_number_cursor *cursor);
