// What the first bytes of a file say about it: its byte order mark, or that it is the wrong file.
// os/text.h decodes the text after a mark.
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

// Recognises what a failed download or an editor leaves under a model's name, such as a web page.
// Returns a phrase that completes "FILE is ...", with the way out; or NULL.
const char *tri_describe_wrong_file(const void *bytes, size_t size);
