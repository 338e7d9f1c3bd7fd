#include "base/memory.h"

#include <stdlib.h>
#include <string.h>

#include "base/size.h"
#include "tritium.h"

void *tri_alloc(size_t count, size_t size) {
    size_t bytes;
    if (__builtin_mul_overflow(count, size, &bytes)) return NULL;
    return calloc(tri_max(bytes, 1), 1);
}

void *tri_resize(void *memory, size_t count, size_t size) {
    size_t bytes;
    if (__builtin_mul_overflow(count, size, &bytes)) return NULL;
    return realloc(memory, tri_max(bytes, 1));
}

char *tri_copy_string(const char *text, size_t length) {
    char *copy = length < SIZE_MAX ? tri_alloc(length + 1, 1) : NULL;
    if (copy && length) memcpy(copy, text, length);
    return copy;
}

// Built on calloc, which gets zero pages without touching them. The byte before the aligned
// address holds the distance back to the block.
void *tri_alloc_aligned(size_t count, size_t size) {
    size_t bytes;
    if (__builtin_mul_overflow(count, size, &bytes) || bytes > SIZE_MAX - TRI_CACHE_LINE)
        return NULL;
    uint8_t *block = calloc(bytes + TRI_CACHE_LINE, 1);
    if (!block) return NULL;
    const size_t skip = TRI_CACHE_LINE - (uintptr_t)block % TRI_CACHE_LINE;
    block[skip - 1] = (uint8_t)skip;
    return block + skip;
}

void tri_free_aligned(void *memory) {
    uint8_t *aligned = memory;
    if (aligned) free(aligned - aligned[-1]);
}

void *tri_layout_array(tri_layout *layout, size_t count, size_t size) {
    void *array = layout->block ? layout->block + layout->size : NULL;
    size_t end;
    const bool overflows = __builtin_mul_overflow(count, size, &end) ||
                           __builtin_add_overflow(end, layout->size, &end) ||
                           end > SIZE_MAX - TRI_CACHE_LINE;
    layout->size = overflows ? SIZE_MAX : tri_round_up(end, TRI_CACHE_LINE);
    return array;
}

void tritium_free(void *memory) {
    free(memory);
}
