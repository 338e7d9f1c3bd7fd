// The prefix cache: one sequence for each slot. A finished reply leaves its KV cache in place until
// the memory is needed. Belongs to the engine's thread.
#pragma once

#include "server/request/request.h"

typedef struct tri_cache_entry {
    tritium_sequence *sequence;
    size_t prompt_count; // of its last request: the part that is likely to be sent again
    uint64_t last_used;
    bool taken;               // by a running reply
    bool next_turn_prefilled; // since its last request
} tri_cache_entry;

typedef struct tri_cache {
    tritium_engine *engine;
    tri_cache_entry *entries;
    size_t count;
    uint64_t uses;
    tri_prompt_store prompt_store;
} tri_cache;

// Gives the engine's caches a budget if they have none. From then on, when that is reached, entries
// that are not taken are emptied, the least recently used first. Call tri_cache_free even after a
// failure.
tritium_status tri_cache_init(tri_cache *cache, tritium_engine *engine, size_t count,
                              tritium_error *error);
void tri_cache_free(tri_cache *cache);

// Starts the cache with the stored prompt. tri_cache_free then stores the longest one held.
tritium_status tri_cache_restore(tri_cache *cache, tri_prompt_store prompt_store,
                                 tritium_error *error);

// Picks an entry that is not taken, of which there must be one, and leaves in it the longest prefix
// of `prompt` that any entry holds.
tritium_status tri_cache_prepare(tri_cache *cache, const tri_prompt *prompt, size_t *index,
                                 tritium_error *error);

// For prefilling next turns, the newest first, while no entry is taken. Returns the entry that
// `prompt` continues, truncated to their common prefix. NULL if the chat has lost its entry or has
// moved on, since prefilling would then overwrite something newer.
tri_cache_entry *tri_cache_find_chat(tri_cache *cache, const tri_prompt *prompt);
