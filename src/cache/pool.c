#include "cache/pool.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/error.h"
#include "base/memory.h"

static void destroy(tri_block_pool *pool, tri_block *block) {
    pool->used -= pool->block_bytes[block->kind];
    tri_free_aligned(block->data);
    free(block);
}

static bool drop_spare(tri_block_pool *pool, tri_block_kind kind) {
    if (!pool->spare[kind]) return false;
    destroy(pool, pool->spare[kind]);
    pool->spare[kind] = NULL;
    return true;
}

void tri_block_pool_free(tri_block_pool *pool) {
    for (tri_block_kind kind = 0; kind < TRI_BLOCK_KINDS; kind++) drop_spare(pool, kind);
}

static bool can_give(const tri_block_pool *pool, tri_block_kind kind) {
    return pool->spare[kind] || !pool->budget ||
           pool->used + pool->block_bytes[kind] <= pool->budget;
}

static bool make_room(tri_block_pool *pool) {
    for (tri_block_kind kind = 0; kind < TRI_BLOCK_KINDS; kind++)
        if (drop_spare(pool, kind)) return true;
    return pool->evict && pool->evict(pool->evict_context);
}

static tri_block *create(tri_block_pool *pool, tri_block_kind kind) {
    tri_block *block = tri_alloc(1, sizeof *block);
    void *data = block ? tri_alloc_aligned(1, pool->block_bytes[kind]) : NULL;
    if (!data) {
        free(block);
        return NULL;
    }
    *block = (tri_block){.data = data, .kind = kind};
    pool->used += pool->block_bytes[kind];
    return block;
}

tritium_status tri_block_take(tri_block_pool *pool, tri_block_kind kind, tri_block **block,
                              tritium_error *error) {
    const char *what = kind == TRI_KV_PAGE ? "the keys and values" : "the recurrent state";
    while (!can_give(pool, kind))
        if (!make_room(pool))
            return TRI_FAIL(error, TRITIUM_OUT_OF_MEMORY,
                            "%s of more tokens would pass the caches' budget of %" PRIu64
                            " bytes; raise it, or use fewer or shorter sequences",
                            what, pool->budget);
    *block = pool->spare[kind] ? pool->spare[kind] : create(pool, kind);
    pool->spare[kind] = NULL;
    if (!*block)
        return TRI_FAIL(error, TRITIUM_OUT_OF_MEMORY,
                        "out of memory for %s of more tokens; use a shorter context", what);
    (*block)->holders = 1;
    return TRITIUM_OK;
}

void tri_block_release(tri_block_pool *pool, tri_block *block) {
    if (!block || --block->holders > 0) return;
    if (pool->spare[block->kind])
        destroy(pool, block);
    else
        pool->spare[block->kind] = block;
}
