#include "cache/kv.h"

#include <math.h>
#include <stdlib.h>

#include "base/error.h"
#include "base/memory.h"

static size_t key_bytes(const tri_kv_shape *shape) {
    return TRI_SPAN * shape->dim * tri_float_size(shape->type);
}

static size_t span_bytes(const tri_kv_shape *shape) {
    return key_bytes(shape) + TRI_SPAN * tri_value_stride(shape->dim) * tri_float_size(shape->type);
}

size_t tri_kv_page_bytes(const tri_kv_shape *shape) {
    return shape->layers * shape->heads * span_bytes(shape);
}

// ---- Pages ----

void tri_kv_cache_truncate(tri_kv_cache *cache, size_t positions) {
    while (cache->page_count > tri_ceil_div(positions, TRI_SPAN))
        tri_block_release(cache->pool, cache->pages[--cache->page_count]);
}

void tri_kv_cache_free(tri_kv_cache *cache) {
    tri_kv_cache_truncate(cache, 0);
    free((void *)cache->pages);
    cache->pages = NULL;
}

static tritium_status list_pages(tri_kv_cache *cache, size_t count, tritium_error *error) {
    if (count <= cache->page_count) return TRITIUM_OK;
    tri_block **pages = tri_resize((void *)cache->pages, count, sizeof(tri_block *));
    if (!pages) return TRI_NO_MEMORY(error, "the list of a KV cache's pages");
    cache->pages = pages;
    return TRITIUM_OK;
}

static tritium_status own_page(tri_kv_cache *cache, size_t index, tritium_error *error) {
    tri_block *shared = index < cache->page_count ? cache->pages[index] : NULL, *own;
    if (shared && shared->holders == 1) return TRITIUM_OK;
    TRI_TRY(tri_block_take(cache->pool, TRI_KV_PAGE, &own, error));
    if (shared) memcpy(own->data, shared->data, tri_kv_page_bytes(&cache->shape));
    tri_block_release(cache->pool, shared);
    cache->pages[index] = own;
    cache->page_count = tri_max(cache->page_count, index + 1);
    return TRITIUM_OK;
}

tritium_status tri_kv_cache_reserve(tri_kv_cache *cache, size_t from, size_t to,
                                    tritium_error *error) {
    const size_t end = tri_ceil_div(to, TRI_SPAN);
    TRI_TRY(list_pages(cache, end, error));
    for (size_t page = from / TRI_SPAN; page < end; page++) TRI_TRY(own_page(cache, page, error));
    return TRITIUM_OK;
}

tritium_status tri_kv_cache_share(tri_kv_cache *cache, const tri_kv_cache *source, size_t positions,
                                  tritium_error *error) {
    const size_t count = tri_ceil_div(positions, TRI_SPAN);
    TRI_TRY(list_pages(cache, count, error));
    tri_kv_cache_truncate(cache, 0);
    for (; cache->page_count < count; cache->page_count++)
        cache->pages[cache->page_count] = tri_block_share(source->pages[cache->page_count]);
    return TRITIUM_OK;
}

// ---- Keys and values ----

tri_kv_span tri_kv_cache_span(const tri_kv_cache *cache, size_t page, size_t layer, size_t head) {
    const tri_kv_shape *shape = &cache->shape;
    uint8_t *keys =
        (uint8_t *)cache->pages[page]->data + (layer * shape->heads + head) * span_bytes(shape);
    return (tri_kv_span){keys, keys + key_bytes(shape)};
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
    const tri_extent extent = row->measure(x, NULL, cache->shape.dim);
    return !isnan(extent.squares) &&
           extent.peak < (cache->shape.type == TRI_F16 ? 65520 : INFINITY);
}

bool tri_kv_cache_store(const tri_kv_cache *cache, const tri_row_kernels *row, size_t layer,
                        size_t head, size_t position, const float *key, const float *value) {
    if (!fits(cache, row, key) || !fits(cache, row, value)) return false;
    const size_t dim = cache->shape.dim;
    const size_t slot = position % TRI_SPAN;
    const size_t key_at = slot / TRI_KEY_TILE * dim * TRI_KEY_TILE + slot % TRI_KEY_TILE;
    const size_t value_at = slot * tri_value_stride(dim);
    const tri_kv_span span = tri_kv_cache_span(cache, position / TRI_SPAN, layer, head);
    if (cache->shape.type == TRI_F16)
        store_f16(row, span, key_at, value_at, dim, key, value);
    else
        store_f32(span, key_at, value_at, dim, key, value);
    return true;
}
