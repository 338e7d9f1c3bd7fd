// Byte order marks. os/text.h decodes the text after one.
#pragma once

#include <stdbool.h>
#include <stddef.h>

typedef enum tri_encoding {
    TRI_UNMARKED, // taken for UTF-8
    TRI_MARKED_UTF8,
    TRI_MARKED_UTF16_LE,
    TRI_MARKED_UTF16_BE
} tri_encoding;

// What the byte order mark says, if `text` begins with one.
tri_encoding tri_encoding_of(const void *text, size_t size);

size_t tri_byte_order_mark_size(tri_encoding encoding);

static inline bool tri_is_utf16(tri_encoding encoding) {
    return encoding == TRI_MARKED_UTF16_LE || encoding == TRI_MARKED_UTF16_BE;
}
