// Attention over a span. Each key and value is loaded once for up to six query heads, and the
// lanes hold different outputs: first positions, then elements of the head.
#pragma once

#include "kernel/vector/floats.h"

enum { QUERIES = 6, TILE_LANES = ATTENTION_VECTORS * LANES };

// sums[q][v] = the sum, in order of i, of factors[q][i] * data[at[v] + i * stride].
TILE void accumulate(floats sums[QUERIES][ATTENTION_VECTORS], size_t queries, size_t vectors,
                     const float *factors, size_t factor_stride, size_t terms, tri_float_type type,
                     const void *data, const size_t *at, size_t stride, lookahead *ahead) {
    UNROLLED (size_t q = 0; q < queries; q++)
        UNROLLED (size_t v = 0; v < vectors; v++) sums[q][v] = splat(0);
    for (size_t i = 0; i < terms; i++) {
        look_ahead(ahead, vectors * LANES * tri_float_size(type));
        floats loaded[ATTENTION_VECTORS];
        UNROLLED (size_t v = 0; v < vectors; v++)
            loaded[v] = load_as(type, data, at[v] + i * stride);
        UNROLLED (size_t q = 0; q < queries; q++) {
            const floats factor = splat(factors[q * factor_stride + i]);
            UNROLLED (size_t v = 0; v < vectors; v++)
                sums[q][v] = fused(factor, loaded[v], sums[q][v]);
        }
    }
}

TILE void score(const tri_attention_task *task, tri_float_type type, const float *query,
                size_t queries, float scores[QUERIES][TRI_SPAN], lookahead ahead) {
    for (size_t first = 0; first < task->count; first += TILE_LANES) {
        size_t at[ATTENTION_VECTORS];
        UNROLLED (size_t v = 0; v < ATTENTION_VECTORS; v++) {
            const size_t position = first + v * LANES;
            at[v] = position / TRI_KEY_TILE * task->dim * TRI_KEY_TILE + position % TRI_KEY_TILE;
        }
        floats dots[QUERIES][ATTENTION_VECTORS];
        accumulate(dots, queries, ATTENTION_VECTORS, query, task->dim, task->dim, type, task->keys,
                   at, TRI_KEY_TILE, &ahead);
        UNROLLED (size_t q = 0; q < queries; q++)
            UNROLLED (size_t v = 0; v < ATTENTION_VECTORS; v++)
                store(&scores[q][first + v * LANES], dots[q][v] * splat(task->scale));
    }
}

// Turns scores into exp(score - peak).
static tri_softmax weigh(float scores[TRI_SPAN], size_t count) {
    const size_t padded = tri_round_up(count, TRI_PARTIALS);
    for (size_t p = count; p < padded; p++) scores[p] = -INFINITY;

    floats highest = load(scores);
    for (size_t p = LANES; p < padded; p += LANES) highest = larger(highest, load(scores + p));
    const float peak = largest_lane(highest);

    floats mass[PARTS] = {0};
    for (size_t p = 0; p < padded; p += TRI_PARTIALS) {
        UNROLLED (size_t part = 0; part < PARTS; part++) {
            const floats weights = exp32(load(scores + p + part * LANES) - splat(peak));
            store(scores + p + part * LANES, weights);
            mass[part] += weights;
        }
    }
    return (tri_softmax){peak, sum16_total(mass)};
}

TILE void mix_tile(const tri_attention_task *task, tri_float_type type, const float *weights,
                   size_t queries, size_t first, size_t vectors, float *mixed, lookahead *ahead) {
    const size_t stride = tri_value_stride(task->dim);
    size_t at[ATTENTION_VECTORS];
    UNROLLED (size_t v = 0; v < vectors; v++) at[v] = first + v * LANES;
    floats sums[QUERIES][ATTENTION_VECTORS];
    accumulate(sums, queries, vectors, weights, TRI_SPAN, task->count, type, task->values, at,
               stride, ahead);
    UNROLLED (size_t q = 0; q < queries; q++)
        UNROLLED (size_t v = 0; v < vectors; v++) store(mixed + q * stride + at[v], sums[q][v]);
}

TILE void attend_queries(const tri_attention_task *task, tri_float_type type, size_t first,
                         size_t queries) {
    const size_t stride = tri_value_stride(task->dim);
    const bool from_memory = task->upcoming && first == 0;
    _Alignas(TRI_CACHE_LINE) float scores[QUERIES][TRI_SPAN];
    score(task, type, task->queries + first * task->dim, queries, scores,
          look_at(from_memory ? task->values : NULL, task->count * stride * tri_float_size(type)));

    for (size_t q = 0; q < queries; q++) task->softmax[first + q] = weigh(scores[q], task->count);

    lookahead ahead =
        look_at(from_memory ? task->upcoming : NULL, TRI_SPAN * task->dim * tri_float_size(type));
    const float *weights = (const float *)scores;
    float *mixed = task->mixed + first * stride;
    size_t i = 0;
    for (; i + TILE_LANES <= stride; i += TILE_LANES)
        mix_tile(task, type, weights, queries, i, ATTENTION_VECTORS, mixed, &ahead);
    for (; i < stride; i += LANES) mix_tile(task, type, weights, queries, i, 1, mixed, &ahead);
}

// In sixes where that comes out even, else in fours.
TILE void attend_as(const tri_attention_task *task, tri_float_type type) {
    if (task->query_count % QUERIES == 0) {
        for (size_t first = 0; first < task->query_count; first += QUERIES)
            attend_queries(task, type, first, QUERIES);
        return;
    }
    for (size_t first = 0; first < task->query_count; first += 4) {
        switch (task->query_count - first) {
        case 1: attend_queries(task, type, first, 1); break;
        case 2: attend_queries(task, type, first, 2); break;
        case 3: attend_queries(task, type, first, 3); break;
        default: attend_queries(task, type, first, 4); break;
        }
    }
}

TILE void vector_attend(const tri_attention_task *task) {
    if (task->type == TRI_F16)
        attend_as(task, TRI_F16);
    else
        attend_as(task, TRI_F32);
}
