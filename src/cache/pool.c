#include "cache/pool.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/error.h"
#include "base/memory.h"

static const char *contents(tri_block_kind kind) {
    return kind == TRI_KV_PAGE ? "the keys and values" : "the recurrent state";
}

// ---- The blocks' data ----

tritium_status tri_block_data_create(const tri_block_pool *pool, tri_block_kind kind, void **data,
                                     tritium_error *error) {
    if (pool->device)
        return pool->device->allocate(pool->device, pool->block_bytes[kind], data, error);
    *data = tri_alloc_aligned(1, pool->block_bytes[kind]);
    return *data ? TRITIUM_OK : TRI_NO_MEMORY(error, contents(kind));
}

void tri_block_data_destroy(const tri_block_pool *pool, void *data) {
    if (!pool->device)
        tri_free_aligned(data);
    else if (data)
        pool->device->release(pool->device, data);
}

tritium_status tri_block_copy(const tri_block_pool *pool, tri_copy_direction direction, void *to,
                              const void *from, size_t size, tritium_error *error) {
    if (pool->device) return pool->device->copy(pool->device, direction, to, from, size, error);
    memcpy(to, from, size);
    return TRITIUM_OK;
}

// ---- Taking and releasing ----

static void destroy(tri_block_pool *pool, tri_block *block) {
    pool->used -= pool->block_bytes[block->kind];
    tri_block_data_destroy(pool, block->data);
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

// Leaves a new block as the spare.
static tritium_status add_spare(tri_block_pool *pool, tri_block_kind kind, tritium_error *error) {
    tri_block *block = tri_alloc(1, sizeof *block);
    if (!block) return TRI_NO_MEMORY(error, contents(kind));
    const tritium_status status = tri_block_data_create(pool, kind, &block->data, error);
    if (status != TRITIUM_OK) {
        free(block);
        return status;
    }
    block->kind = kind;
    pool->used += pool->block_bytes[kind];
    pool->spare[kind] = block;
    return TRITIUM_OK;
}

// A device that is out of memory is treated like a budget that is used up.
static tritium_status provide_spare(tri_block_pool *pool, tri_block_kind kind,
                                    tritium_error *error) {
    while (!pool->spare[kind]) {
        const tritium_status status = add_spare(pool, kind, error);
        if (status == TRITIUM_OK) break;
        if (status != TRITIUM_OUT_OF_MEMORY) return status;
        if (!pool->device)
            return TRI_FAIL(error, status,
                            "out of memory for %s of more tokens; use a shorter context",
                            contents(kind));
        if (make_room(pool)) continue;
        tri_error_prefix(error, "no room for %s of more tokens, with %" PRIu64 " bytes cached",
                         contents(kind), pool->used);
        return status;
    }
    return TRITIUM_OK;
}

tritium_status tri_block_take(tri_block_pool *pool, tri_block_kind kind, tri_block **block,
                              tritium_error *error) {
    *block = NULL;
    while (!can_give(pool, kind))
        if (!make_room(pool))
            return TRI_FAIL(error, TRITIUM_OUT_OF_MEMORY,
                            "%s of more tokens would pass the caches' budget of %" PRIu64
                            " bytes; raise it, or use fewer or shorter sequences",
                            contents(kind), pool->budget);
    TRI_TRY(provide_spare(pool, kind, error));
    *block = pool->spare[kind];
    pool->spare[kind] = NULL;
    (*block)->references = 1;
    return TRITIUM_OK;
}

void tri_block_release(tri_block_pool *pool, tri_block *block) {
    if (!block || --block->references > 0) return;
    if (pool->spare[block->kind])
        destroy(pool, block);
    else
        pool->spare[block->kind] = block;
}
