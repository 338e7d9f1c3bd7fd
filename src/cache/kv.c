#include "cache/kv.h"

#include <math.h>
#include <stdlib.h>

#include "base/error.h"
#include "base/memory.h"

static const char *const TYPE_NAMES[] = {
    [TRI_KV_F32] = "f32", [TRI_KV_F16] = "f16", [TRI_KV_Q8] = "q8"};

const char *tri_kv_type_name(tri_kv_type type) {
    return TYPE_NAMES[type];
}

tritium_status tri_kv_type_find(const char *name, tri_kv_type *type, tritium_error *error) {
    for (size_t i = 0; i < TRI_COUNT(TYPE_NAMES); i++) {
        if (strcmp(name ? name : "f16", TYPE_NAMES[i]) != 0) continue;
        *type = (tri_kv_type)i;
        return TRITIUM_OK;
    }
    return TRI_FAIL(error, TRITIUM_BAD_ARGUMENT, "unknown KV type \"%s\"; choose q8, f16 or f32",
                    name);
}

size_t tri_kv_position_bytes(const tri_kv_shape *shape) {
    const tri_span_layout layout = tri_span_layout_of(shape->type, shape->dim);
    const size_t scales = (layout.end - layout.key_scales) / TRI_SPAN;
    return shape->layers * shape->heads *
           (2 * shape->dim * tri_kv_element_size(shape->type) + scales);
}

static size_t span_bytes(const tri_kv_shape *shape) {
    return tri_span_layout_of(shape->type, shape->dim).end;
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
    if (shared && shared->references == 1) return TRITIUM_OK;
    TRI_TRY(tri_block_take(cache->pool, TRI_KV_PAGE, &own, error));
    const tritium_status status =
        shared ? tri_block_copy(cache->pool, TRI_COPY_WITHIN, own->data, shared->data,
                                tri_kv_page_bytes(&cache->shape), error)
               : TRITIUM_OK;
    tri_block_release(cache->pool, status == TRITIUM_OK ? shared : own);
    if (status != TRITIUM_OK) return status;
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

uint8_t *tri_kv_cache_span(const tri_kv_cache *cache, size_t page, size_t layer, size_t head) {
    const tri_kv_shape *shape = &cache->shape;
    return (uint8_t *)cache->pages[page]->data + (layer * shape->heads + head) * span_bytes(shape);
}

// Where one position goes in a span.
typedef struct slot {
    size_t dim;
    void *key, *value;               // the key's elements lie TRI_KEY_TILE apart
    float *key_scales, *value_scale; // and its scales TRI_SPAN apart
} slot;

static void store_f32(slot to, const float *key, const float *value) {
    for (size_t i = 0; i < to.dim; i++) ((float *)to.key)[i * TRI_KEY_TILE] = key[i];
    memcpy(to.value, value, to.dim * sizeof *value);
}

static void store_f16(const tri_row_kernels *row, slot to, const float *key, const float *value) {
    uint16_t narrowed[TRI_MAX_HEAD_DIM];
    row->narrow(key, to.dim, narrowed);
    for (size_t i = 0; i < to.dim; i++) ((uint16_t *)to.key)[i * TRI_KEY_TILE] = narrowed[i];
    row->narrow(value, to.dim, to.value);
}

// Returns the scale. The lower limit on the peak keeps an all-zero vector from dividing by 0.
static float quantise(const tri_row_kernels *row, const float *x, size_t n, int8_t *codes) {
    const float peak = fmaxf(row->measure(x, NULL, n).peak, 0x1p-64F);
    row->quantise(x, NULL, 127 / peak, n, codes);
    return peak / 127;
}

static void store_q8(const tri_row_kernels *row, slot to, const float *key, const float *value) {
    int8_t codes[TRI_MAX_HEAD_DIM];
    for (size_t i = 0; i < to.dim; i += TRI_KEY_GROUP)
        to.key_scales[i / TRI_KEY_GROUP * TRI_SPAN] =
            quantise(row, key + i, tri_min(TRI_KEY_GROUP, to.dim - i), codes + i);
    for (size_t i = 0; i < to.dim; i++) ((int8_t *)to.key)[i * TRI_KEY_TILE] = codes[i];
    *to.value_scale = quantise(row, value, to.dim, to.value);
}

static bool fits(const tri_kv_shape *shape, const tri_row_kernels *row, const float *x) {
    // From 65520 on, a number rounds to infinity in f16. A NaN shows only in the squares.
    const tri_extent extent = row->measure(x, NULL, shape->dim);
    return !isnan(extent.squares) && extent.peak < (shape->type == TRI_KV_F16 ? 65520 : INFINITY);
}

bool tri_kv_cache_store(const tri_kv_cache *cache, const tri_row_kernels *row, size_t layer,
                        size_t head, size_t position, const float *key, const float *value) {
    const tri_kv_shape *shape = &cache->shape;
    if (!fits(shape, row, key) || !fits(shape, row, value)) return false;
    const tri_span_layout layout = tri_span_layout_of(shape->type, shape->dim);
    const size_t size = tri_kv_element_size(shape->type), at = position % TRI_SPAN;
    uint8_t *span = tri_kv_cache_span(cache, position / TRI_SPAN, layer, head);
    slot to = {.dim = shape->dim,
               .key = span + tri_key_index(shape->dim, at) * size,
               .value = span + layout.values + at * tri_value_stride(shape->dim) * size};
    switch (shape->type) {
    case TRI_KV_F32: store_f32(to, key, value); break;
    case TRI_KV_F16: store_f16(row, to, key, value); break;
    case TRI_KV_Q8:
        to.key_scales = (float *)(span + layout.key_scales) + at;
        to.value_scale = (float *)(span + layout.value_scales) + at;
        store_q8(row, to, key, value);
        break;
    }
    return true;
}
