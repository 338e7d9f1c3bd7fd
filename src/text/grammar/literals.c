#include "text/grammar/literals.h"

size_t tri_literals_taken_before(tri_literal_rule rule, uint32_t index) {
    size_t low = 0, high = rule.taken_count;
    while (low < high) {
        const size_t middle = low + (high - low) / 2;
        if (rule.taken[middle] < index)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static bool any_is_free(tri_literal_rule rule, uint32_t first, uint32_t end) {
    return end - first >
           tri_literals_taken_before(rule, end) - tri_literals_taken_before(rule, first);
}

// The first of the cursor's literals that goes on with `byte` or a greater one.
static uint32_t first_from(tri_literal_rule rule, const tri_literal_cursor *cursor, unsigned byte) {
    uint32_t low = cursor->first, high = cursor->end;
    while (low < high) {
        const uint32_t middle = low + (high - low) / 2;
        const tri_span text = tri_literal_at(rule.schema, rule.shape, middle);
        if (text.size == cursor->length || (uint8_t)text.data[cursor->length] < byte)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

bool tri_literal_step(tri_literal_rule rule, tri_literal_cursor *cursor, uint8_t byte) {
    if (cursor->length == 0) cursor->end = rule.shape->count;
    cursor->first = first_from(rule, cursor, byte);
    cursor->end = first_from(rule, cursor, byte + 1U);
    cursor->length++;
    return any_is_free(rule, cursor->first, cursor->end);
}

bool tri_literal_is_whole(tri_literal_rule rule, const tri_literal_cursor *cursor) {
    return tri_literal_at(rule.schema, rule.shape, cursor->first).size == cursor->length &&
           any_is_free(rule, cursor->first, cursor->first + 1);
}
