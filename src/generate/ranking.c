#include "generate/ranking.h"

#include <float.h>
#include <stdlib.h>

static int compare_ranks(const void *left, const void *right) {
    const tritium_token_value *a = left;
    const tritium_token_value *b = right;
    return (int)tri_ranks_before(*b, *a) - (int)tri_ranks_before(*a, *b);
}

void tri_rank(tritium_token_value *entries, size_t count) {
    qsort(entries, count, sizeof *entries, compare_ranks);
}

void tri_top_list_reset(tri_top_list *leaders, size_t capacity) {
    leaders->count = 0;
    leaders->capacity = capacity;
    leaders->bar = -FLT_MAX;
}

void tri_top_list_offer(tri_top_list *leaders, tritium_token_value entry) {
    tritium_token_value *entries = leaders->entries;
    if (leaders->count < leaders->capacity)
        leaders->count++;
    else if (!tri_ranks_before(entry, entries[leaders->count - 1]))
        return;
    size_t at = leaders->count - 1;
    for (; at > 0 && tri_ranks_before(entry, entries[at - 1]); at--) entries[at] = entries[at - 1];
    entries[at] = entry;
    if (leaders->count == leaders->capacity) leaders->bar = entries[leaders->count - 1].value;
}

void tri_top_list_merge(tri_top_list *leaders, const tri_top_list *others) {
    for (size_t i = 0; i < others->count && others->entries[i].value >= leaders->bar; i++)
        tri_top_list_offer(leaders, others->entries[i]);
}
