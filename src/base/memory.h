// Heap memory. Every function returns NULL when the size overflows or memory runs out.
#pragma once

#include <stddef.h>

// Zeroed, and never NULL for a count of 0. Release with free.
void *tri_alloc(size_t count, size_t size);

// Like realloc: after a failure the old block is still the caller's.
void *tri_resize(void *memory, size_t count, size_t size);

// A terminated copy of `length` bytes. Release with free.
char *tri_copy_string(const char *text, size_t length);

// Zeroed and aligned to a cache line; large blocks stay untouched until used.
void *tri_alloc_aligned(size_t count, size_t size);
void tri_free_aligned(void *memory);

// Arrays that share one block. Lay them out once from {0}, which only measures; then allocate
// `size` bytes with tri_alloc_aligned, and lay them out again with that as `block`.
typedef struct tri_layout {
    char *block;
    size_t size; // SIZE_MAX once it has overflowed
} tri_layout;

// The next array, aligned to a cache line; NULL while measuring.
void *tri_layout_array(tri_layout *layout, size_t count, size_t size);
