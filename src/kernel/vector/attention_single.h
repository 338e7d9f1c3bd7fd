// Attention for one token at a time, straight from the cache. Each key and value is loaded once for
// up to six query heads, and the lanes hold first positions, then elements of the head.
#pragma once

#include "kernel/vector/floats.h"
#include "kernel/vector/row.h"

enum { QUERIES = 6, TILE_LANES = ATTENTION_VECTORS * LANES };

// One span, and some query heads of one token.
typedef struct visit {
    const tri_attention_task *task;
    const tri_query *queries;
    const uint8_t *span;
    size_t count;
    const uint8_t *upcoming; // may be NULL
    void *mixtures;
} visit;

// Fetches the next span in bands, at the pace at which the present one is read: a round of
// prefetches for every few terms of a sum. On a Zen 5, prefetch_far is a fifth slower here.
typedef struct fetcher {
    uintptr_t address;
    size_t band_bytes, step;
} fetcher;

enum { ROUND_BYTES = 4 * TRI_CACHE_LINE };

TILE size_t terms_a_round(tri_kv_type type) {
    return ROUND_BYTES / (TILE_LANES * tri_kv_element_size(type));
}

// One more for q8's scales.
TILE size_t bands_of(tri_kv_type type) {
    return ROUND_BYTES / TRI_CACHE_LINE + (type == TRI_KV_Q8);
}

// With nothing to fetch it stays in one place, which is cheaper than a branch.
TILE fetcher start_fetching(const visit *it, tri_kv_type type) {
    if (!it->upcoming) return (fetcher){(uintptr_t)it->span, 0, 0};
    const size_t dim = it->task->dim, band = tri_span_layout_of(type, dim).end / bands_of(type);
    const size_t rounds = 2 * dim * TRI_SPAN / TILE_LANES / terms_a_round(type);
    return (fetcher){(uintptr_t)it->upcoming, band, tri_ceil_div(band, tri_max(rounds, 1))};
}

// sums[q][v] = the sum, in order of i, of factors[q][i] * data[at[v] + i * stride].
TILE void accumulate(floats sums[QUERIES][ATTENTION_VECTORS], size_t queries, size_t vectors,
                     const float *const *factors, size_t from, size_t to, tri_kv_type type,
                     const void *data, const size_t *at, size_t stride, fetcher *ahead) {
    UNROLLED (size_t q = 0; q < queries; q++)
        UNROLLED (size_t v = 0; v < vectors; v++) sums[q][v] = splat(0);
    for (size_t i = from; i < to; i++) {
        if (i % terms_a_round(type) == 0) {
            UNROLLED (size_t band = 0; band < bands_of(type); band++)
                prefetch(ahead->address + band * ahead->band_bytes);
            ahead->address += ahead->step;
        }
        floats loaded[ATTENTION_VECTORS];
        UNROLLED (size_t v = 0; v < vectors; v++)
            loaded[v] = load_kv(type, data, at[v] + i * stride);
        UNROLLED (size_t q = 0; q < queries; q++) {
            const floats factor = splat(factors[q][i]);
            UNROLLED (size_t v = 0; v < vectors; v++)
                sums[q][v] = fused(factor, loaded[v], sums[q][v]);
        }
    }
}

// Leaves the scores unscaled.
TILE void score(const visit *it, tri_kv_type type, size_t queries, float scores[QUERIES][TRI_SPAN],
                fetcher *ahead) {
    const size_t dim = it->task->dim, group = type == TRI_KV_Q8 ? TRI_KEY_GROUP : dim;
    const float *vectors[QUERIES];
    UNROLLED (size_t q = 0; q < queries; q++) vectors[q] = it->queries[q].vector;
    for (size_t first = 0; first < it->count; first += TILE_LANES) {
        const float *scales = (const float *)(it->span + tri_span_layout_of(type, dim).key_scales);
        size_t at[ATTENTION_VECTORS];
        UNROLLED (size_t v = 0; v < ATTENTION_VECTORS; v++)
            at[v] = tri_key_index(dim, first) + tri_key_index(dim, v * LANES);
        for (size_t i = 0; i < dim; i += group) {
            floats dots[QUERIES][ATTENTION_VECTORS];
            accumulate(dots, queries, ATTENTION_VECTORS, vectors, i, tri_min(i + group, dim), type,
                       it->span, at, TRI_KEY_TILE, ahead);
            UNROLLED (size_t q = 0; q < queries; q++)
                UNROLLED (size_t v = 0; v < ATTENTION_VECTORS; v++) {
                    const size_t p = first + v * LANES;
                    if (type == TRI_KV_Q8)
                        dots[q][v] = fused(dots[q][v], load(scales + i / group * TRI_SPAN + p),
                                           i ? load(&scores[q][p]) : splat(0));
                    store(&scores[q][p], dots[q][v]);
                }
        }
    }
}

// Turns unscaled scores into exp(score - peak), times `value_scales` unless that is NULL.
static void weigh(float scores[TRI_SPAN], size_t count, float scale, const float *value_scales,
                  tri_mixture *result) {
    enum { STEP = CHAINS * LANES };
    const size_t padded = tri_round_up(count, STEP);
    for (size_t p = count; p < padded; p++) scores[p] = -INFINITY;

    // Rounding keeps the order, so the highest score is the highest unscaled one, scaled.
    floats highest = load(scores);
    for (size_t p = LANES; p < padded; p += LANES) highest = larger(highest, load(scores + p));
    const float peak = largest_lane(highest) * scale;

    floats mass[PARTS] = {0};
    for (size_t p = 0; p < padded; p += STEP) {
        floats weights[CHAINS];
        UNROLLED (size_t c = 0; c < CHAINS; c++)
            weights[c] = load(scores + p + c * LANES) * splat(scale) - splat(peak);
        exp32_each(weights, CHAINS);
        UNROLLED (size_t c = 0; c < CHAINS; c++) {
            mass[c % PARTS] += weights[c];
            store(scores + p + c * LANES, gained(weights[c], value_scales, p + c * LANES));
        }
    }
    result->peak = peak;
    result->mass = sum16_total(mass);
}

TILE void mix(const visit *it, tri_kv_type type, const float *const *weights, size_t queries,
              size_t first, size_t vectors, fetcher *ahead) {
    const size_t dim = it->task->dim;
    size_t at[ATTENTION_VECTORS];
    UNROLLED (size_t v = 0; v < vectors; v++) at[v] = first + v * LANES;
    floats sums[QUERIES][ATTENTION_VECTORS];
    accumulate(sums, queries, vectors, weights, 0, it->count, type,
               it->span + tri_span_layout_of(type, dim).values, at, tri_value_stride(dim), ahead);
    UNROLLED (size_t q = 0; q < queries; q++)
        UNROLLED (size_t v = 0; v < vectors; v++)
            store(tri_mixture_at(it->mixtures, dim, q)->mixed + at[v], sums[q][v]);
}

TILE void visit_span(const visit *it, tri_kv_type type, size_t queries) {
    const size_t dim = it->task->dim, stride = tri_value_stride(dim);
    const tri_span_layout layout = tri_span_layout_of(type, dim);
    _Alignas(TRI_CACHE_LINE) float scores[QUERIES][TRI_SPAN];
    fetcher ahead = start_fetching(it, type);
    score(it, type, queries, scores, &ahead);

    const float *value_scales =
        type == TRI_KV_Q8 ? (const float *)(it->span + layout.value_scales) : NULL;
    const float *weights[QUERIES];
    UNROLLED (size_t q = 0; q < queries; q++) weights[q] = scores[q];
    for (size_t q = 0; q < queries; q++)
        weigh(scores[q], it->count, it->task->scale, value_scales,
              tri_mixture_at(it->mixtures, dim, q));

    size_t i = 0;
    for (; i + TILE_LANES <= stride; i += TILE_LANES)
        mix(it, type, weights, queries, i, ATTENTION_VECTORS, &ahead);
    for (; i < stride; i += LANES) mix(it, type, weights, queries, i, 1, &ahead);
}

TILE void visit_as(const visit *it, tri_kv_type type, size_t queries) {
    switch (queries) {
    case 1: visit_span(it, type, 1); break;
    case 2: visit_span(it, type, 2); break;
    case 3: visit_span(it, type, 3); break;
    case 4: visit_span(it, type, 4); break;
    default: visit_span(it, type, QUERIES); break;
    }
}

// How many queries to take next, of those that see the same positions: six where that comes out
// even, else up to four.
static size_t queries_together(const tri_query *queries, size_t left) {
    size_t alike = 1;
    while (alike < left && queries[alike].count == queries[0].count) alike++;
    return alike % QUERIES == 0 ? QUERIES : tri_min(alike, 4);
}

static void attend_single(const tri_attention_task *task) {
    const size_t dim = task->dim;
    for (size_t s = 0; s < task->span_count; s++) {
        const bool last = s + 1 == task->span_count;
        const uint8_t *upcoming = last ? task->upcoming : task->spans[s + 1];
        for (size_t first = 0, queries; first < task->query_count; first += queries) {
            queries = queries_together(task->queries + first, task->query_count - first);
            tri_mixture *totals = tri_mixture_at(task->mixtures, dim, first);
            const visit it = {.task = task,
                              .queries = task->queries + first,
                              .span = task->spans[s],
                              .count = last ? task->queries[first].count : TRI_SPAN,
                              .upcoming = first == 0 ? upcoming : NULL,
                              .mixtures = s == 0 ? totals : task->scratch};
            switch (task->type) {
            case TRI_KV_F32: visit_as(&it, TRI_KV_F32, queries); break;
            case TRI_KV_F16: visit_as(&it, TRI_KV_F16, queries); break;
            case TRI_KV_Q8: visit_as(&it, TRI_KV_Q8, queries); break;
            }
            for (size_t q = 0; s > 0 && q < queries; q++)
                tri_mixture_join(tri_mixture_at(totals, dim, q),
                                 tri_mixture_at(task->scratch, dim, q), dim, blend);
        }
    }
}
