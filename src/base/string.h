// Small operations on terminated strings.
#pragma once

#include "base/error.h"

// A new string, released with free; NULL when memory runs out.
char *tri_format(const char *format, ...) TRI_PRINTF(1, 2);

bool tri_starts_with(const char *text, const char *prefix);
bool tri_ends_with(const char *text, const char *suffix);

// Whether `text` is exactly `length` hexadecimal digits in lower case.
bool tri_is_hex(const char *text, size_t length);
