// A borrowed run of bytes, with no terminating NUL.
#pragma once

#include <string.h>

#include "base/buffer.h"
#include "base/json.h"
#include "base/size.h"

typedef struct tri_span {
    const char *data;
    size_t size;
} tri_span;

// The size of a prefix of at most `limit` bytes that does not end inside a character.
static inline int tri_span_cut(tri_span span, size_t limit) {
    size_t size = tri_min(span.size, limit);
    while (size > 0 && size < span.size && (span.data[size] & 0xC0) == 0x80) size--;
    return (int)size;
}

// For "%.*s" in a message, cut to a readable length.
#define TRI_SPAN_SHOWN(span) tri_span_cut(span, 80), ((span).size ? (span).data : "")

static inline tri_span tri_span_of(const char *text) {
    return (tri_span){text, strlen(text)};
}

static inline tri_span tri_buffer_span(const tri_buffer *buffer) {
    return (tri_span){buffer->data ? buffer->data : "", buffer->size};
}

// Empty for anything but a string.
static inline tri_span tri_json_span(const json_t *string) {
    return json_is_string(string)
               ? (tri_span){json_string_value(string), json_string_length(string)}
               : tri_span_of("");
}

static inline tri_span tri_span_from(tri_span span, size_t start) {
    return (tri_span){span.data + start, span.size - start};
}

// Dictionary order of unsigned bytes.
static inline int tri_span_compare(tri_span a, tri_span b) {
    const size_t common = tri_min(a.size, b.size);
    const int order = common ? memcmp(a.data, b.data, common) : 0;
    return order ? order : (a.size > b.size) - (a.size < b.size);
}

static inline bool tri_span_equal(tri_span a, tri_span b) {
    return a.size == b.size && tri_span_compare(a, b) == 0;
}

static inline bool tri_span_is(tri_span span, const char *text) {
    return tri_span_equal(span, tri_span_of(text));
}

static inline bool tri_span_starts_with(tri_span span, tri_span prefix) {
    return span.size >= prefix.size &&
           tri_span_compare((tri_span){span.data, prefix.size}, prefix) == 0;
}

static inline bool tri_span_contains(tri_span span, const char *text) {
    const tri_span sought = tri_span_of(text);
    for (; span.size > 0; span = tri_span_from(span, 1))
        if (tri_span_starts_with(span, sought)) return true;
    return false;
}
