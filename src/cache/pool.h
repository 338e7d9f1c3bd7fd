// The memory in which an engine's sequences keep their past: reference-counted blocks, under one
// budget. A block with several holders is never written; a writer first takes one of its own.
#pragma once

#include "tritium.h"

typedef enum tri_block_kind { TRI_KV_PAGE, TRI_RECURRENT_STATE, TRI_BLOCK_KINDS } tri_block_kind;

typedef struct tri_block {
    void *data; // aligned to a cache line
    size_t holders;
    tri_block_kind kind;
} tri_block;

// Gives up a block that is merely nice to have. False when there is none left.
typedef bool tri_evict_fn(void *context);

// Fill in the first fields and zero the rest.
typedef struct tri_block_pool {
    size_t block_bytes[TRI_BLOCK_KINDS];
    uint64_t budget;     // 0 for none
    tri_evict_fn *evict; // may be NULL
    void *evict_context;

    uint64_t used;
    tri_block *spare[TRI_BLOCK_KINDS]; // so that a block given back and taken again stays mapped
} tri_block_pool;

// After every block has been released.
void tri_block_pool_free(tri_block_pool *pool);

// A block with one holder. It holds zeros, or what an earlier holder left.
tritium_status tri_block_take(tri_block_pool *pool, tri_block_kind kind, tri_block **block,
                              tritium_error *error);

static inline tri_block *tri_block_share(tri_block *block) {
    if (block) block->holders++;
    return block;
}

void tri_block_release(tri_block_pool *pool, tri_block *block); // accepts NULL
