#include "server/cache.h"

#include <stdlib.h>

#include "base/memory.h"
#include "model/sequence.h"

// A prompt's last tokens may merge with what follows them in the next turn's.
enum { UNSTABLE_TAIL = 2 };

// At least enough for one reply to fill its context.
static uint64_t default_budget(const tritium_engine *engine) {
    return tri_max((size_t)4 << 30, tri_engine_sequence_bytes(engine));
}

static bool evict(void *context) {
    tri_cache *cache = context;
    tri_cache_entry *oldest = NULL;
    for (tri_cache_entry *at = cache->entries; at < cache->entries + cache->count; at++) {
        size_t held;
        tritium_sequence_tokens(at->sequence, &held);
        if (held && !at->taken && (!oldest || at->last_used < oldest->last_used)) oldest = at;
    }
    if (!oldest) return tri_snapshots_evict(&cache->engine->snapshots);
    tritium_sequence_truncate(oldest->sequence, 0);
    oldest->prompt_count = 0;
    return true;
}

tritium_status tri_cache_init(tri_cache *cache, tritium_engine *engine, size_t count,
                              tritium_error *error) {
    *cache = (tri_cache){.engine = engine, .entries = tri_alloc(count, sizeof *cache->entries)};
    if (!cache->entries) return TRI_NO_MEMORY(error, "the server's slots");
    tri_block_pool *pool = &engine->blocks;
    if (!pool->budget) tri_engine_set_budget(engine, default_budget(engine));
    pool->evict = evict;
    pool->evict_context = cache;
    for (; cache->count < count; cache->count++)
        TRI_TRY(tritium_sequence_create(engine, &cache->entries[cache->count].sequence, error));
    return TRITIUM_OK;
}

tritium_status tri_cache_restore(tri_cache *cache, tri_prompt_store prompt_store,
                                 tritium_error *error) {
    if (!prompt_store.restore) return TRITIUM_OK;
    tri_cache_entry *entry = cache->entries;
    entry->taken = true;
    TRI_TRY(prompt_store.restore(prompt_store.context, entry->sequence, error));
    entry->taken = false;
    tritium_sequence_tokens(entry->sequence, &entry->prompt_count);
    entry->last_used = ++cache->uses;
    cache->prompt_store = prompt_store;
    return TRITIUM_OK;
}

static void save_longest_prompt(const tri_cache *cache) {
    const tritium_sequence *longest = NULL;
    size_t most = 0;
    for (const tri_cache_entry *at = cache->entries; at < cache->entries + cache->count; at++) {
        const size_t held = tri_min(at->sequence->length, at->prompt_count);
        if (held <= most) continue;
        longest = at->sequence;
        most = held;
    }
    if (longest) cache->prompt_store.save(cache->prompt_store.context, longest, most);
}

void tri_cache_free(tri_cache *cache) {
    if (cache->prompt_store.save) save_longest_prompt(cache);
    for (size_t i = 0; i < cache->count; i++) tritium_sequence_destroy(cache->entries[i].sequence);
    free(cache->entries);
}

static size_t shared_length(const tri_cache_entry *entry, const tri_prompt *prompt) {
    size_t held;
    const tritium_token *tokens = tritium_sequence_tokens(entry->sequence, &held);
    return tri_common_prefix(tokens, held, prompt->tokens, prompt->count);
}

static bool continues(const tri_cache_entry *entry, size_t shared) {
    return shared + UNSTABLE_TAIL >= entry->prompt_count;
}

// Prefers the entry whose last prompt this one continues, since that overwrites nothing useful.
// Otherwise takes the least recently used, even if another shares a prefix such as a system
// message.
static size_t choose_entry(const tri_cache *cache, const tri_prompt *prompt) {
    size_t oldest = cache->count;
    size_t continued = cache->count;
    size_t continued_length = 0;
    for (size_t i = 0; i < cache->count; i++) {
        const tri_cache_entry *entry = &cache->entries[i];
        if (entry->taken) continue;
        if (oldest == cache->count || entry->last_used < cache->entries[oldest].last_used)
            oldest = i;
        const size_t length = shared_length(entry, prompt);
        if (length > continued_length && continues(entry, length)) {
            continued = i;
            continued_length = length;
        }
    }
    return continued < cache->count ? continued : oldest;
}

tritium_status tri_cache_prepare(tri_cache *cache, const tri_prompt *prompt, size_t *index,
                                 tritium_error *error) {
    *index = choose_entry(cache, prompt);
    tri_cache_entry *entry = &cache->entries[*index];
    entry->last_used = ++cache->uses;
    entry->next_turn_prefilled = false;

    const tri_cache_entry *source = entry;
    size_t longest = shared_length(entry, prompt);
    for (size_t i = 0; i < cache->count; i++) {
        const size_t length = shared_length(&cache->entries[i], prompt);
        if (length <= longest) continue;
        source = &cache->entries[i];
        longest = length;
    }
    if (entry->prompt_count > longest) entry->prompt_count = longest;
    if (source != entry)
        return tritium_sequence_copy(entry->sequence, source->sequence, longest, error);
    tritium_sequence_truncate(entry->sequence, longest);
    return TRITIUM_OK;
}

tri_cache_entry *tri_cache_find_chat(tri_cache *cache, const tri_prompt *prompt) {
    tri_cache_entry *entry = &cache->entries[choose_entry(cache, prompt)];
    const size_t length = shared_length(entry, prompt);
    if (entry->next_turn_prefilled || !length || !continues(entry, length)) return NULL;
    for (size_t i = 0; i < cache->count; i++)
        if (shared_length(&cache->entries[i], prompt) > length) return NULL;
    entry->next_turn_prefilled = true;
    tritium_sequence_truncate(entry->sequence, length);
    return entry;
}
