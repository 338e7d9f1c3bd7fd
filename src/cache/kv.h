// The KV cache of one sequence: pages of TRI_SPAN positions, which it may share with others.
#pragma once

#include "cache/pool.h"
#include "kernel/kernel.h"

enum { TRI_MAX_HEAD_DIM = 512 };

// A page is [layer][KV head] spans, as kernel/attention.h lays them out. Only attention layers
// are counted.
typedef struct tri_kv_shape {
    size_t layers, heads, dim;
    tri_kv_type type;
} tri_kv_shape;

const char *tri_kv_type_name(tri_kv_type type);

// By name; NULL is the default, f16.
tritium_status tri_kv_type_find(const char *name, tri_kv_type *type, tritium_error *error);

// What one position's keys and values take, with their scales and without padding.
size_t tri_kv_position_bytes(const tri_kv_shape *shape);
size_t tri_kv_page_bytes(const tri_kv_shape *shape);

// Start from a shape and a pool, with no pages.
typedef struct tri_kv_cache {
    tri_kv_shape shape;
    tri_block_pool *pool;
    tri_block **pages;
    size_t page_count;
} tri_kv_cache;

void tri_kv_cache_free(tri_kv_cache *cache);

// Makes positions `from` up to `to` writable: adds pages, and copies those that are shared.
tritium_status tri_kv_cache_reserve(tri_kv_cache *cache, size_t from, size_t to,
                                    tritium_error *error);

// Releases the pages that lie past the first `positions`.
void tri_kv_cache_truncate(tri_kv_cache *cache, size_t positions);

// Replaces what `cache` holds with the first `positions` of another cache, copying nothing.
tritium_status tri_kv_cache_share(tri_kv_cache *cache, const tri_kv_cache *source, size_t positions,
                                  tritium_error *error);

// The keys and values of one head, for one page.
uint8_t *tri_kv_cache_span(const tri_kv_cache *cache, size_t page, size_t layer, size_t head);

// Stores one head's key and value, of `dim` numbers each. False when a number does not fit the
// cache's type. Threads may store different heads or positions at once.
bool tri_kv_cache_store(const tri_kv_cache *cache, const tri_row_kernels *row, size_t layer,
                        size_t head, size_t position, const float *key, const float *value);
