// The order in which tokens are ranked everywhere: by logit, then by lowest id.
#pragma once

#include "tritium.h"

static inline bool tri_ranks_before(tritium_token_value a, tritium_token_value b) {
    return a.value > b.value || (a.value == b.value && a.token < b.token);
}

void tri_rank(tritium_token_value *entries, size_t count);

enum { TRI_MAX_TOP_LIST = 64 };

// The best few of the entries offered, in order, whatever order they came in.
typedef struct tri_top_list {
    size_t count, capacity;
    float threshold; // nothing below it can enter
    tritium_token_value entries[TRI_MAX_TOP_LIST];
} tri_top_list;

// `capacity` is 1 to TRI_MAX_TOP_LIST.
void tri_top_list_reset(tri_top_list *list, size_t capacity);
void tri_top_list_offer(tri_top_list *list, tritium_token_value entry);
void tri_top_list_merge(tri_top_list *list, const tri_top_list *others);
