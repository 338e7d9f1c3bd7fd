// What the attention kernels read and write. kernel.h has their entry in the table.
#pragma once

#include "base/size.h"

// ---- A span: one head's keys and values, for TRI_SPAN positions ----

typedef enum tri_kv_type { TRI_KV_F32, TRI_KV_F16, TRI_KV_Q8 } tri_kv_type;

enum {
    TRI_SPAN = 128,
    TRI_KEY_TILE = 16, // positions whose keys are interleaved, so that they fill the lanes
    TRI_KEY_GROUP = 32 // elements of a q8 key that share a scale
};

static inline size_t tri_kv_element_size(tri_kv_type type) {
    if (type == TRI_KV_Q8) return 1;
    return type == TRI_KV_F16 ? 2 : 4;
}

static inline size_t tri_value_stride(size_t dim) {
    return tri_round_up(dim, 16);
}

// Offsets in bytes. The keys come first, as [TRI_SPAN / TRI_KEY_TILE][dim][TRI_KEY_TILE].
typedef struct tri_span_layout {
    size_t values;       // [TRI_SPAN][tri_value_stride(dim)]
    size_t key_scales;   // q8 only: f32 [groups][TRI_SPAN]
    size_t value_scales; // q8 only: f32 [TRI_SPAN]
    size_t end;
} tri_span_layout;

static inline tri_span_layout tri_span_layout_of(tri_kv_type type, size_t dim) {
    const size_t column = TRI_SPAN * tri_kv_element_size(type);
    const size_t scales = type == TRI_KV_Q8 ? TRI_SPAN * sizeof(float) : 0;
    tri_span_layout layout = {.values = dim * column};
    layout.key_scales = layout.values + tri_value_stride(dim) * column;
    layout.value_scales = layout.key_scales + tri_ceil_div(dim, TRI_KEY_GROUP) * scales;
    layout.end = layout.value_scales + scales;
    return layout;
}

// The index of a key's first element; the others follow TRI_KEY_TILE apart.
static inline size_t tri_key_index(size_t dim, size_t position) {
    return position / TRI_KEY_TILE * dim * TRI_KEY_TILE + position % TRI_KEY_TILE;
}

// ---- A query's partial result, before the softmax's division ----

// Each fills whole cache lines, so that threads may write neighbours.
typedef struct tri_mixture {
    float peak, mass;                       // the highest score; the sum of exp(score - peak)
    _Alignas(TRI_CACHE_LINE) float mixed[]; // the sum of exp(score - peak) * value
} tri_mixture;

static inline size_t tri_mixture_bytes(size_t dim) {
    return sizeof(tri_mixture) + tri_value_stride(dim) * sizeof(float);
}

static inline tri_mixture *tri_mixture_at(void *mixtures, size_t dim, size_t index) {
    return (tri_mixture *)((char *)mixtures + index * tri_mixture_bytes(dim));
}

// total = fma(added, added_weight, total * total_weight)
typedef void tri_blend_fn(float *total, float total_weight, const float *added, float added_weight,
                          size_t n);

// Adds the next span's result to the total of those before it.
void tri_mixture_join(tri_mixture *total, const tri_mixture *next, size_t dim, tri_blend_fn *blend);

// ---- Attention of queries that share a KV head, over a run of spans ----

enum {
    TRI_QUERY_TILE = 48, // every kernel is fastest on multiples of this
    TRI_MAX_QUERIES = 4 * TRI_QUERY_TILE
};

typedef struct tri_query {
    const float *vector; // [dim]
    size_t count;        // how many positions of the last span it sees: 1 to TRI_SPAN
} tri_query;

// A kernel may read whole spans, but what a query does not see never reaches its result.
typedef struct tri_attention_task {
    const tri_query *queries;
    size_t query_count; // 1 to TRI_MAX_QUERIES
    const uint8_t *const *spans;
    size_t span_count; // at least 1
    tri_kv_type type;
    size_t dim;
    float scale;          // of the scores
    const void *upcoming; // the span that will be read from memory after these, or NULL
    void *mixtures;       // [query_count]
    void *scratch;        // tri_attention_scratch_bytes(dim), aligned to a cache line
} tri_attention_task;

// Room for a span as f32, the queries and their totals, and the scores of a tile.
static inline size_t tri_attention_scratch_bytes(size_t dim) {
    const size_t span = 2 * tri_value_stride(dim) * TRI_SPAN;
    const size_t query = 2 * tri_value_stride(dim) + 3;
    return (span + TRI_MAX_QUERIES * query + (size_t)TRI_SPAN * TRI_QUERY_TILE) * sizeof(float);
}
