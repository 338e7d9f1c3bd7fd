// A growable array of bytes. Start from {0}. After a failed allocation every append does nothing,
// so a caller appends freely and checks `failed` once.
#pragma once

#include "base/error.h"

typedef struct tri_buffer {
    char *data; // NULL until the first append; from then on followed by a NUL
    size_t size;
    size_t capacity;
    bool failed;
} tri_buffer;

// Adds `size` zero bytes and returns them, or NULL.
void *tri_buffer_extend(tri_buffer *buffer, size_t size);
void tri_buffer_append(tri_buffer *buffer, const void *bytes, size_t size);
void tri_buffer_append_string(tri_buffer *buffer, const char *text);
void tri_buffer_printf(tri_buffer *buffer, const char *format, ...) TRI_PRINTF(2, 3);
void tri_buffer_truncate(tri_buffer *buffer, size_t size);

// Hands over the bytes, to be released with free, and empties the buffer. NULL after a failure.
void *tri_buffer_take(tri_buffer *buffer);
void tri_buffer_free(tri_buffer *buffer);
