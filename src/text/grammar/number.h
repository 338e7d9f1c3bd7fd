// An integer, or a number with bounds, read a byte at a time. It has no exponent. An integer fits
// 64 bits; any other has at most 15 digits, so that it means the same as a decimal and as a double.
#pragma once

#include <jansson.h>

#include "tritium.h"

enum { TRI_INTEGER_DIGITS = 19 };

// The magnitudes that fit, among those with one count of digits before the point, in units of the
// last place that such a number can have.
typedef struct tri_decade {
    uint64_t low[2], high[2]; // for positive and negative numbers
    uint64_t step;
    uint32_t digits; // on both sides of the point
} tri_decade;

typedef struct tri_number_rule {
    tri_decade decades[TRI_INTEGER_DIGITS + 1]; // a lone 0 before the point counts as no digit
} tri_number_rule;

// From `minimum`, `maximum`, their exclusive forms and `multipleOf`. Fails if no number fits.
tritium_status tri_number_rule_read(tri_number_rule *rule, const json_t *schema, bool integer,
                                    tritium_error *error);

// Start from {0}.
typedef struct tri_number_cursor {
    uint64_t value; // of the digits so far, without the point
    uint16_t phase, negative;
    uint16_t digits, whole_digits;
} tri_number_cursor;

bool tri_number_step(const tri_number_rule *rule, tri_number_cursor *cursor, uint8_t byte);
bool tri_number_is_whole(const tri_number_rule *rule, const tri_number_cursor *cursor);
