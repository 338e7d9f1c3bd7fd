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
