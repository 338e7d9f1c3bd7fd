#include "model/kv_cache.h"

#include <math.h>
#include <stdlib.h>

#include "base/error.h"
#include "base/memory.h"

static size_t key_bytes(const tri_kv_cache *cache) {
    return TRI_SPAN * cache->dim * tri_float_size(cache->type);
}

static size_t span_bytes(const tri_kv_cache *cache) {
    return key_bytes(cache) + TRI_SPAN * tri_value_stride(cache->dim) * tri_float_size(cache->type);
}

tri_kv_cache tri_kv_cache_empty(const tri_config *config, tri_float_type type) {
    return (tri_kv_cache){
        .layers = config->layers, .heads = config->kv_heads, .dim = config->head_dim, .type = type};
}

void tri_kv_cache_free(tri_kv_cache *cache) {
    while (cache->page_count > 0) tri_free_aligned(cache->pages[--cache->page_count]);
    free(cache->pages);
    cache->pages = NULL;
}

static bool add_page(tri_kv_cache *cache) {
    uint8_t **pages = tri_resize(cache->pages, cache->page_count + 1, sizeof *pages);
    if (!pages) return false;
    cache->pages = pages;
    pages[cache->page_count] = tri_alloc_aligned(cache->layers * cache->heads, span_bytes(cache));
    if (!pages[cache->page_count]) return false;
    cache->page_count++;
    return true;
}

tritium_status tri_kv_cache_reserve(tri_kv_cache *cache, size_t positions, tritium_error *error) {
    while (cache->page_count * TRI_SPAN < positions)
        if (!add_page(cache))
            return TRI_FAIL(error, TRITIUM_OUT_OF_MEMORY,
                            "out of memory for the keys and values of %zu tokens; use a shorter "
                            "context",
                            positions);
    return TRITIUM_OK;
}

tri_kv_span tri_kv_cache_span(const tri_kv_cache *cache, size_t page, size_t layer, size_t head) {
    uint8_t *keys = cache->pages[page] + (layer * cache->heads + head) * span_bytes(cache);
    return (tri_kv_span){keys, keys + key_bytes(cache)};
}

static void store_f32(tri_kv_span span, size_t key_at, size_t value_at, size_t dim,
                      const float *key, const float *value) {
    for (size_t i = 0; i < dim; i++) ((float *)span.keys)[key_at + i * TRI_KEY_TILE] = key[i];
    memcpy((float *)span.values + value_at, value, dim * sizeof *value);
}

static void store_f16(const tri_row_kernels *row, tri_kv_span span, size_t key_at, size_t value_at,
                      size_t dim, const float *key, const float *value) {
    uint16_t narrowed[TRI_MAX_HEAD_DIM];
    row->narrow(key, dim, narrowed);
    for (size_t i = 0; i < dim; i++)
        ((uint16_t *)span.keys)[key_at + i * TRI_KEY_TILE] = narrowed[i];
    row->narrow(value, dim, (uint16_t *)span.values + value_at);
}

static bool fits(const tri_kv_cache *cache, const tri_row_kernels *row, const float *x) {
    // From 65520 on, a number rounds to infinity in f16. A NaN shows only in the squares.
    const tri_extent extent = row->measure(x, NULL, cache->heads * cache->dim);
    return !isnan(extent.squares) && extent.peak < (cache->type == TRI_F16 ? 65520 : INFINITY);
}

bool tri_kv_cache_store(const tri_kv_cache *cache, const tri_row_kernels *row, size_t layer,
                        size_t position, const float *keys, const float *values) {
    if (!fits(cache, row, keys) || !fits(cache, row, values)) return false;
    const size_t dim = cache->dim;
    const size_t slot = position % TRI_SPAN;
    const size_t key_at = slot / TRI_KEY_TILE * dim * TRI_KEY_TILE + slot % TRI_KEY_TILE;
    const size_t value_at = slot * tri_value_stride(dim);
    for (size_t head = 0; head < cache->heads; head++, keys += dim, values += dim) {
        const tri_kv_span span = tri_kv_cache_span(cache, position / TRI_SPAN, layer, head);
        if (cache->type == TRI_F16)
            store_f16(row, span, key_at, value_at, dim, keys, values);
        else
            store_f32(span, key_at, value_at, dim, keys, values);
    }
    return true;
}

void tri_kv_cache_copy(const tri_kv_cache *cache, const tri_kv_cache *source, size_t from,
                       size_t to) {
    for (size_t page = from / TRI_SPAN; from < to && page * TRI_SPAN < to; page++)
        memcpy(cache->pages[page], source->pages[page],
               cache->layers * cache->heads * span_bytes(cache));
}
