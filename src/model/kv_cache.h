// The keys and values of one sequence, allocated a page of TRI_SPAN positions at a time.
#pragma once

#include "kernel/kernel.h"
#include "model/config.h"

// A page is [layer][KV head]{keys, values}, each in the layout that the attention kernels read.
typedef struct tri_kv_cache {
    uint8_t **pages;
    size_t page_count;
    size_t layers, heads, dim;
    tri_float_type type;
} tri_kv_cache;

// The keys and values of one head, for one page.
typedef struct tri_kv_span {
    void *keys, *values;
} tri_kv_span;

tri_kv_cache tri_kv_cache_empty(const tri_config *config, tri_float_type type);
void tri_kv_cache_free(tri_kv_cache *cache);

// Makes room for the first `positions`.
tritium_status tri_kv_cache_reserve(tri_kv_cache *cache, size_t positions, tritium_error *error);

tri_kv_span tri_kv_cache_span(const tri_kv_cache *cache, size_t page, size_t layer, size_t head);

// Stores one position's [heads][dim] keys and values. False when one does not fit the cache's type.
bool tri_kv_cache_store(const tri_kv_cache *cache, const tri_row_kernels *row, size_t layer,
                        size_t position, const float *keys, const float *values);

// Copies the pages that hold positions `from` up to `to`, for which `cache` has room.
void tri_kv_cache_copy(const tri_kv_cache *cache, const tri_kv_cache *source, size_t from,
                       size_t to);
