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

void tri_top_list_reset(tri_top_list *list, size_t capacity) {
    list->count = 0;
    list->capacity = capacity;
    list->threshold = -FLT_MAX;
}

void tri_top_list_offer(tri_top_list *list, tritium_token_value entry) {
    tritium_token_value *entries = list->entries;
    if (list->count < list->capacity)
        list->count++;
    else if (!tri_ranks_before(entry, entries[list->count - 1]))
        return;
    size_t at = list->count - 1;
    for (; at > 0 && tri_ranks_before(entry, entries[at - 1]); at--) entries[at] = entries[at - 1];
    entries[at] = entry;
    if (list->count == list->capacity) list->threshold = entries[list->count - 1].value;
}

void tri_top_list_merge(tri_top_list *list, const tri_top_list *others) {
    for (size_t i = 0; i < others->count && others->entries[i].value >= list->threshold; i++)
        tri_top_list_offer(list, others->entries[i]);
}
