#include "text/grammar/intern.h"

#include <stdlib.h>
#include <xxhash.h>

#include "base/memory.h"

typedef struct entry {
    uint32_t start, size;
} entry;

tri_span tri_interned(const tri_interner *table, uint32_t id) {
    const entry found = TRI_ITEMS(table->entries, entry)[id];
    return (tri_span){table->bytes.data + found.start, found.size};
}

static uint32_t *find_slot(const tri_interner *table, tri_span key) {
    for (size_t at = (size_t)XXH3_64bits(key.data, key.size);; at++) {
        uint32_t *slot = &table->slots[at & (table->slot_count - 1)];
        if (!*slot || tri_span_compare(tri_interned(table, *slot - 1), key) == 0) return slot;
    }
}

static bool grow(tri_interner *table) {
    const size_t slot_count = tri_max(64, 2 * table->slot_count);
    uint32_t *slots = tri_alloc(slot_count, sizeof *slots);
    if (!slots) return false;
    free(table->slots);
    table->slots = slots;
    table->slot_count = slot_count;
    for (uint32_t id = 0; id < table->count; id++)
        *find_slot(table, tri_interned(table, id)) = id + 1;
    return true;
}

uint32_t tri_intern(tri_interner *table, tri_span key) {
    if (table->count >= table->slot_count / 2 && !grow(table)) return TRI_NONE;
    uint32_t *slot = find_slot(table, key);
    if (*slot) return *slot - 1;
    const entry added = {(uint32_t)table->bytes.size, (uint32_t)key.size};
    tri_buffer_append(&table->entries, &added, sizeof added);
    tri_buffer_append(&table->bytes, key.data, key.size);
    tri_buffer_extend(&table->bytes, -key.size % sizeof(uint64_t));
    if (table->entries.failed || table->bytes.failed) return TRI_NONE;
    *slot = ++table->count;
    return *slot - 1;
}

void tri_interner_free(tri_interner *table) {
    tri_buffer_free(&table->bytes);
    tri_buffer_free(&table->entries);
    free(table->slots);
    *table = (tri_interner){0};
}
