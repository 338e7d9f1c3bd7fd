// UTF-8, strictly: no overlong forms, no surrogates, nothing past U+10FFFF.
#pragma once

#include "text/span.h"

enum { TRI_MAX_CODE_POINT = 0x10FFFF, TRI_UTF8_MAX = 4 };

enum { TRI_HIGH_SURROGATES = 0xD800, TRI_LOW_SURROGATES = 0xDC00, TRI_SURROGATES_END = 0xE000 };

static inline bool tri_is_surrogate(uint32_t code) {
    return code >= TRI_HIGH_SURROGATES && code < TRI_SURROGATES_END;
}

// -1 for a character that is no hexadecimal digit.
static inline int tri_hex_value(uint32_t code) {
    if (code >= '0' && code <= '9') return (int)(code - '0');
    return (code | 0x20) >= 'a' && (code | 0x20) <= 'f' ? (int)((code | 0x20) - 'a' + 10) : -1;
}

typedef struct tri_character {
    enum { TRI_UTF8_VALID, TRI_UTF8_CUT_OFF, TRI_UTF8_INVALID } form;
    uint32_t code; // when valid
    size_t size;   // at least 1; unless valid, the longest part that could begin a character
} tri_character;

// The first character of a text that is not empty.
tri_character tri_utf8_read(tri_span text);

void tri_utf8_append(tri_buffer *out, uint32_t code);

// The size of the longest prefix that is all valid, or that has no valid character.
size_t tri_utf8_run(tri_span text, bool valid);

// Unicode's White_Space.
bool tri_is_white_space(uint32_t code);

// The bytes at the start, or at the end, whose characters all pass `test`.
size_t tri_utf8_leading(tri_span text, bool (*test)(uint32_t));
size_t tri_utf8_trailing(tri_span text, bool (*test)(uint32_t));
