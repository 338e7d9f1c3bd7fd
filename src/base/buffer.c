#include "base/buffer.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/size.h"

enum { FIRST_CAPACITY = 64 };

static bool make_room(tri_buffer *buffer, size_t more) {
    if (more > SIZE_MAX / 4 - buffer->size) return false;
    const size_t needed = buffer->size + more + 1;
    if (needed <= buffer->capacity) return true;
    const size_t capacity = tri_max(needed, tri_max(2 * buffer->capacity, FIRST_CAPACITY));
    char *data = tri_resize(buffer->data, capacity, 1);
    if (!data) return false;
    buffer->data = data;
    buffer->capacity = capacity;
    return true;
}

void *tri_buffer_extend(tri_buffer *buffer, size_t size) {
    buffer->failed = buffer->failed || !make_room(buffer, size);
    if (buffer->failed) return NULL;
    char *added = buffer->data + buffer->size;
    memset(added, 0, size + 1);
    buffer->size += size;
    return added;
}

void tri_buffer_append(tri_buffer *buffer, const void *bytes, size_t size) {
    void *added = tri_buffer_extend(buffer, size);
    if (added && size) memcpy(added, bytes, size);
}

void tri_buffer_append_string(tri_buffer *buffer, const char *text) {
    tri_buffer_append(buffer, text, strlen(text));
}

void tri_buffer_printf(tri_buffer *buffer, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    const int length = vsnprintf(NULL, 0, format, arguments);
    va_end(arguments);

    char *added = tri_buffer_extend(buffer, length < 0 ? SIZE_MAX : (size_t)length);
    if (!added) return;
    va_start(arguments, format);
    vsnprintf(added, (size_t)length + 1, format, arguments);
    va_end(arguments);
}

void tri_buffer_truncate(tri_buffer *buffer, size_t size) {
    if (size >= buffer->size) return;
    buffer->size = size;
    buffer->data[size] = '\0';
}

void *tri_buffer_take(tri_buffer *buffer) {
    void *data = NULL;
    if (tri_buffer_extend(buffer, 0)) {
        data = buffer->data;
        buffer->data = NULL;
    }
    tri_buffer_free(buffer);
    return data;
}

void tri_buffer_free(tri_buffer *buffer) {
    free(buffer->data);
    *buffer = (tri_buffer){0};
}
