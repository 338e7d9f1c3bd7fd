// The memory for an engine's KV pages and recurrent states: reference-counted blocks, under one
// budget. A shared block is never written; a writer first takes one of its own.
#pragma once

#include "tritium.h"

typedef enum tri_block_kind { TRI_KV_PAGE, TRI_RECURRENT_STATE, TRI_BLOCK_KINDS } tri_block_kind;

typedef struct tri_block {
    void *data; // aligned to a cache line; in a pool with a device, only tri_block_copy reaches it
    size_t references;
    tri_block_kind kind;
} tri_block;

// Between two blocks, from the host's memory to a block, or the other way.
typedef enum tri_copy_direction { TRI_COPY_WITHIN, TRI_COPY_IN, TRI_COPY_OUT } tri_copy_direction;

// The memory of a device, such as a GPU, that holds the blocks. Their layout is the host's.
typedef struct tri_device_memory tri_device_memory;
struct tri_device_memory {
    // Zeroed. TRITIUM_OUT_OF_MEMORY when the device is full.
    tritium_status (*allocate)(tri_device_memory *memory, size_t size, void **data,
                               tritium_error *error);
    void (*release)(tri_device_memory *memory, void *data);
    tritium_status (*copy)(tri_device_memory *memory, tri_copy_direction direction, void *to,
                           const void *from, size_t size, tritium_error *error);
};

// Evicts a block that only saves time, such as a snapshot's. False when there is none left.
typedef bool tri_evict_fn(void *context);

// Fill in the first fields and zero the rest.
typedef struct tri_block_pool {
    size_t block_bytes[TRI_BLOCK_KINDS];
    uint64_t budget;     // 0 for none
    tri_evict_fn *evict; // may be NULL
    void *evict_context;
    tri_device_memory *device; // NULL for the host's memory

    uint64_t used;
    tri_block *spare[TRI_BLOCK_KINDS]; // a released block, kept so that the next take is cheap
} tri_block_pool;

// After every block has been released.
void tri_block_pool_free(tri_block_pool *pool);

// A block with one reference. It holds zeros, or what its last user left.
tritium_status tri_block_take(tri_block_pool *pool, tri_block_kind kind, tri_block **block,
                              tritium_error *error);

static inline tri_block *tri_block_share(tri_block *block) {
    if (block) block->references++;
    return block;
}

void tri_block_release(tri_block_pool *pool, tri_block *block); // accepts NULL

// memcpy for a block's data, or any part of it, wherever the pool keeps it.
tritium_status tri_block_copy(const tri_block_pool *pool, tri_copy_direction direction, void *to,
                              const void *from, size_t size, tritium_error *error);

// Zeroed memory of a block's size, outside the budget.
tritium_status tri_block_data_create(const tri_block_pool *pool, tri_block_kind kind, void **data,
                                     tritium_error *error);
void tri_block_data_destroy(const tri_block_pool *pool, void *data); // accepts NULL
