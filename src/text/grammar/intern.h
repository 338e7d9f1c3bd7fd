// Interning: gives each distinct run of bytes an id, counting from 0. Start from {0}.
#pragma once

#include "text/span.h"

#define TRI_NONE UINT32_MAX

// A buffer that is used as an array.
#define TRI_ITEMS(buffer, type) ((type *)(void *)(buffer).data)
#define TRI_ITEM_COUNT(buffer, type) ((uint32_t)((buffer).size / sizeof(type)))

// For qsort.
static inline int tri_compare_u32(const void *left, const void *right) {
    const uint32_t a = *(const uint32_t *)left, b = *(const uint32_t *)right;
    return (a > b) - (a < b);
}

typedef struct tri_interner {
    tri_buffer bytes;   // the keys, each aligned to 8; the caller keeps them under 4 GiB
    tri_buffer entries; // where each key is
    uint32_t *slots;    // a hash table of ids plus one
    size_t slot_count;
    uint32_t count;
} tri_interner;

// The id of a key that is not empty, or TRI_NONE when memory runs out.
uint32_t tri_intern(tri_interner *table, tri_span key);

// Valid until the next key is added.
tri_span tri_interned(const tri_interner *table, uint32_t id);

void tri_interner_free(tri_interner *table);
