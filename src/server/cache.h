// The server's sequences, which double as its cache of prefixes: a finished reply leaves its keys
// and values in place until the room is needed. Belongs to the engine's thread.
#pragma once

#include "server/request/request.h"

typedef struct tri_cache_entry {
    tritium_sequence *sequence;
    size_t prompt_count; // of its last request: the part that is likely to be sent again
    uint64_t last_used;
    bool taken;
    bool read_ahead; // since its last request
} tri_cache_entry;

typedef struct tri_cache {
    tritium_engine *engine;
    tri_cache_entry *entries;
    size_t count;
    uint64_t uses;
    tri_prompt_keeper keeper;
} tri_cache;

// Gives the engine's caches a budget if they have none. From then on, when that is reached, entries
// that are not taken are emptied, the least recently used first. Call tri_cache_free even after a
// failure.
tritium_status tri_cache_init(tri_cache *cache, tritium_engine *engine, size_t count,
                              tritium_error *error);
void tri_cache_free(tri_cache *cache);

// Starts the cache with the keeper's prompt. tri_cache_free then gives it the longest one held.
tritium_status tri_cache_restore(tri_cache *cache, tri_prompt_keeper keeper, tritium_error *error);

// Picks an entry that is not taken, of which there must be one, and leaves in it the longest start
// of `prompt` that any entry holds.
tritium_status tri_cache_prepare(tri_cache *cache, const tri_prompt *prompt, size_t *index,
                                 tritium_error *error);

// For reading ahead, newest prompt first, while no entry is taken: the entry that `prompt` goes
// on from, cut to what they share. NULL when the chat has lost its entry or has gone further there,
// for then it could only displace something newer.
tri_cache_entry *tri_cache_resume(tri_cache *cache, const tri_prompt *prompt);
