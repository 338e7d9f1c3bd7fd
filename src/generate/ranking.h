// The one order of tokens: by logit, then by lowest id.
#pragma once

#include "tritium.h"

static inline bool tri_ranks_before(tritium_token_value a, tritium_token_value b) {
    return a.value > b.value || (a.value == b.value && a.token < b.token);
}

void tri_rank(tritium_token_value *entries, size_t count);

enum { TRI_MAX_LEADERS = 64 };

// The best few of the entries offered, in order, whatever order they came in.
typedef struct tri_leaders {
    size_t count, capacity;
    float bar; // nothing below it can enter
    tritium_token_value entries[TRI_MAX_LEADERS];
} tri_leaders;

// `capacity` is 1 to TRI_MAX_LEADERS.
void tri_leaders_reset(tri_leaders *leaders, size_t capacity);
void tri_leaders_offer(tri_leaders *leaders, tritium_token_value entry);
void tri_leaders_merge(tri_leaders *leaders, const tri_leaders *others);
