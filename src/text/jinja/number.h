// Numbers to and from text, as Python spells them, whatever the C locale is.
#pragma once

#include "text/jinja/value.h"

// The number that begins the text, with `*size` its bytes; absent if there is none. No sign is
// read. An integer may have a prefix such as 0x, and any digits may be grouped by underscores.
tri_value tri_number_read(tri_jinja *j, tri_span text, bool integers_only, size_t *size);

// Python's int(text, base) and float(text); absent where they fail.
tri_value tri_number_parse_int(tri_jinja *j, tri_str text, int64_t base);
tri_value tri_number_parse_float(tri_jinja *j, tri_str text);

// With the fewest digits that read back as the same number.
void tri_number_write(tri_jinja *j, tri_str *out, tri_value number);

// As printf does for the conversion 'e', 'f' or 'g'.
void tri_number_write_rounded(tri_jinja *j, tri_str *out, double real, char conversion,
                              int64_t precision);

// Drops the fraction.
int64_t tri_number_truncate(tri_jinja *j, double real);

_Noreturn void tri_number_overflow(tri_jinja *j);
