// Attention for many queries, as two matrix products with the queries in the lanes. A span is
// widened to f32 once for them all. The softmax and the join then take nothing across lanes.
#pragma once

#include "kernel/vector/floats.h"

enum {
    QUERY_VECTORS = 3,
    TILE_QUERIES = QUERY_VECTORS * LANES,
    PANEL = TRI_KEY_TILE // a panel is [terms][PANEL]: of positions for keys, of elements for values
};
_Static_assert(TRI_QUERY_TILE % TILE_QUERIES == 0, "the scratch holds whole tiles");

// One number for each query of a tile.
typedef float query_row[TILE_QUERIES];

typedef struct query_tile {
    size_t vectors;        // that hold queries
    size_t fewest, most;   // positions of the last span that they see
    query_row *elements;   // [dim]
    query_row *totals;     // [value stride]
    float *peaks, *masses; // of the totals
    float *counts;         // of the last span
} query_tile;

// The current span.
typedef struct wide_span {
    const tri_attention_task *task;
    float *keys, *values;                   // panels
    const float *key_scales, *value_scales; // NULL unless it is q8
    query_row *scores;                      // [TRI_SPAN], of the current tile
    uintptr_t upcoming, upcoming_end;       // what is still to be fetched of the next one
    size_t fetch_bytes;                     // with each block of a product
} wide_span;

// ---- Widening ----

TILE void widen_as(const wide_span *span, tri_kv_type type, const uint8_t *stored, size_t count) {
    const size_t dim = span->task->dim, stride = tri_value_stride(dim);
    float *keys = span->keys, *values = span->values;
    for (size_t i = 0; i < tri_round_up(count, PANEL) * dim; i += LANES)
        store(keys + i, load_kv(type, stored, i));
    stored += tri_span_layout_of(type, dim).values;
    for (size_t i = 0; i < stride; i += PANEL)
        for (size_t p = 0; p < count; p++)
            UNROLLED (size_t j = 0; j < PANEL; j += LANES)
                store(values + i * TRI_SPAN + p * PANEL + j,
                      load_kv(type, stored, p * stride + i + j));
}

static void widen_span(wide_span *span, const uint8_t *stored, size_t count) {
    const tri_span_layout layout = tri_span_layout_of(span->task->type, span->task->dim);
    switch (span->task->type) {
    case TRI_KV_F32: widen_as(span, TRI_KV_F32, stored, count); break;
    case TRI_KV_F16: widen_as(span, TRI_KV_F16, stored, count); break;
    case TRI_KV_Q8:
        widen_as(span, TRI_KV_Q8, stored, count);
        span->key_scales = (const float *)(stored + layout.key_scales);
        span->value_scales = (const float *)(stored + layout.value_scales);
        break;
    }
}

TILE void fetch_some(wide_span *span) {
    const uintptr_t end = tri_min(span->upcoming + span->fetch_bytes, span->upcoming_end);
    for (; span->upcoming < end; span->upcoming += TRI_CACHE_LINE) prefetch(span->upcoming);
}

// ---- A tile against a span ----

// sums[r][v] = the sum, in order of i, of panel[i][r] * rows[i][v].
TILE void multiply_panel(floats sums[ATTENTION_ROWS][QUERY_VECTORS], size_t vectors,
                         const float *panel, query_row *rows, size_t terms) {
    UNROLLED (size_t r = 0; r < ATTENTION_ROWS; r++)
        UNROLLED (size_t v = 0; v < vectors; v++) sums[r][v] = splat(0);
    for (size_t i = 0; i < terms; i++) {
        floats row[QUERY_VECTORS];
        UNROLLED (size_t v = 0; v < vectors; v++) row[v] = load(rows[i] + v * LANES);
        UNROLLED (size_t r = 0; r < ATTENTION_ROWS; r++) {
            const floats factor = splat(panel[i * PANEL + r]);
            UNROLLED (size_t v = 0; v < vectors; v++)
                sums[r][v] = fused(factor, row[v], sums[r][v]);
        }
    }
}

// Leaves the scores unscaled.
TILE void score_tile(wide_span *span, const query_tile *tile, size_t vectors, size_t count) {
    const size_t dim = span->task->dim;
    const float *scales = span->key_scales;
    const size_t group = scales ? TRI_KEY_GROUP : dim;
    for (size_t p = 0; p < count; p += ATTENTION_ROWS) {
        fetch_some(span);
        query_row *scores = span->scores + p;
        for (size_t i = 0; i < dim; i += group) {
            floats dots[ATTENTION_ROWS][QUERY_VECTORS];
            multiply_panel(dots, vectors, span->keys + tri_key_index(dim, p) + i * PANEL,
                           tile->elements + i, tri_min(group, dim - i));
            if (scales)
                UNROLLED (size_t r = 0; r < ATTENTION_ROWS; r++)
                    UNROLLED (size_t v = 0; v < vectors; v++)
                        dots[r][v] =
                            fused(dots[r][v], splat(scales[i / TRI_KEY_GROUP * TRI_SPAN + p + r]),
                                  i ? load(scores[r] + v * LANES) : splat(0));
            UNROLLED (size_t r = 0; r < ATTENTION_ROWS; r++)
                UNROLLED (size_t v = 0; v < vectors; v++) store(scores[r] + v * LANES, dots[r][v]);
        }
    }
}

// `seen` in the lanes whose query sees the position, and `unseen` in the others.
TILE floats if_seen(const query_tile *tile, size_t v, size_t position, floats seen, floats unseen) {
    return where_below(splat((float)position), load(tile->counts + v * LANES), seen, unseen);
}

// Turns unscaled scores into the weights of the values.
TILE void weigh_tile(const wide_span *span, const query_tile *tile, size_t vectors, size_t fewest,
                     size_t most, floats peak[QUERY_VECTORS], floats mass[QUERY_VECTORS]) {
    query_row *scores = span->scores;
    const float *value_scales = span->value_scales;
    const floats scale = splat(span->task->scale);
    for (size_t p = fewest; p < most; p++)
        UNROLLED (size_t v = 0; v < vectors; v++)
            store(scores[p] + v * LANES,
                  if_seen(tile, v, p, load(scores[p] + v * LANES), splat(-INFINITY)));

    UNROLLED (size_t v = 0; v < vectors; v++) peak[v] = load(scores[0] + v * LANES);
    for (size_t p = 1; p < most; p++)
        UNROLLED (size_t v = 0; v < vectors; v++)
            peak[v] = larger(peak[v], load(scores[p] + v * LANES));
    UNROLLED (size_t v = 0; v < vectors; v++) peak[v] *= scale;

    floats partial[TRI_PARTIALS][QUERY_VECTORS] = {0};
    for (size_t p = 0; p < most; p++) {
        floats weights[CHAINS];
        UNROLLED (size_t v = 0; v < vectors; v++)
            weights[v] = load(scores[p] + v * LANES) * scale - peak[v];
        exp32_each(weights, vectors);
        UNROLLED (size_t v = 0; v < vectors; v++) {
            partial[p % TRI_PARTIALS][v] += weights[v];
            if (value_scales) weights[v] *= splat(value_scales[p]);
            store(scores[p] + v * LANES, weights[v]);
        }
    }
    for (size_t width = TRI_PARTIALS / 2; width >= 1; width /= 2)
        for (size_t j = 0; j < width; j++)
            UNROLLED (size_t v = 0; v < vectors; v++) partial[j][v] += partial[j + width][v];
    UNROLLED (size_t v = 0; v < vectors; v++) mass[v] = partial[0][v];
}

// Mixes the values, and joins them to the totals: totals * weights[0] + mixed * weights[1].
TILE void mix_tile(wide_span *span, const query_tile *tile, size_t vectors, size_t fewest,
                   size_t most, query_row weights[2]) {
    for (size_t i = 0; i < span->task->dim; i += ATTENTION_ROWS) {
        fetch_some(span);
        const float *panel = span->values + tri_key_index(TRI_SPAN, i);
        floats sums[ATTENTION_ROWS][QUERY_VECTORS];
        multiply_panel(sums, vectors, panel, span->scores, fewest);
        for (size_t p = fewest; p < most; p++)
            UNROLLED (size_t v = 0; v < vectors; v++)
                UNROLLED (size_t r = 0; r < ATTENTION_ROWS; r++) {
                    const floats sum = fused(splat(panel[p * PANEL + r]),
                                             load(span->scores[p] + v * LANES), sums[r][v]);
                    sums[r][v] = if_seen(tile, v, p, sum, sums[r][v]);
                }
        query_row *totals = tile->totals + i;
        UNROLLED (size_t v = 0; v < vectors; v++) {
            const floats old = load(weights[0] + v * LANES), added = load(weights[1] + v * LANES);
            UNROLLED (size_t r = 0; r < ATTENTION_ROWS; r++)
                store(totals[r] + v * LANES,
                      fused(sums[r][v], added, load(totals[r] + v * LANES) * old));
        }
    }
}

TILE void attend_tile(wide_span *span, const query_tile *tile, size_t vectors, bool last) {
    const size_t fewest = last ? tile->fewest : TRI_SPAN, most = last ? tile->most : TRI_SPAN;
    floats peak[QUERY_VECTORS], mass[QUERY_VECTORS];
    score_tile(span, tile, vectors, most);
    weigh_tile(span, tile, vectors, fewest, most, peak, mass);

    query_row weights[2];
    UNROLLED (size_t v = 0; v < vectors; v++) {
        const size_t at = v * LANES;
        const floats old_peak = load(tile->peaks + at), new_peak = larger(old_peak, peak[v]);
        const floats old = exp32(old_peak - new_peak), added = exp32(peak[v] - new_peak);
        store(tile->peaks + at, new_peak);
        store(tile->masses + at, fused(mass[v], added, load(tile->masses + at) * old));
        store(weights[0] + at, old);
        store(weights[1] + at, added);
    }
    mix_tile(span, tile, vectors, fewest, most, weights);
}

// ---- Into the lanes and out of them ----

// Spare lanes repeat the last query. The totals start as what any span joins unchanged, down to
// the sign of a zero.
static query_tile start_tile(const tri_attention_task *task, size_t first, query_row *rows) {
    const size_t dim = task->dim, stride = tri_value_stride(dim);
    const size_t queries = tri_min(task->query_count - first, TILE_QUERIES);
    query_tile tile = {.vectors = tri_ceil_div(queries, LANES),
                       .fewest = TRI_SPAN,
                       .peaks = rows[0],
                       .masses = rows[1],
                       .counts = rows[2],
                       .elements = rows + 3,
                       .totals = rows + 3 + stride};
    for (size_t lane = 0; lane < tile.vectors * LANES; lane++) {
        const tri_query query = task->queries[first + tri_min(lane, queries - 1)];
        for (size_t i = 0; i < dim; i++) tile.elements[i][lane] = query.vector[i];
        tile.peaks[lane] = -INFINITY;
        tile.masses[lane] = 0;
        tile.counts[lane] = (float)query.count;
        tile.fewest = tri_min(tile.fewest, query.count);
        tile.most = tri_max(tile.most, query.count);
    }
    for (size_t i = 0; i < stride; i++)
        UNROLLED (size_t v = 0; v < QUERY_VECTORS; v++)
            store(tile.totals[i] + v * LANES, splat(-0.0F));
    return tile;
}

static void finish_tile(const tri_attention_task *task, size_t first, const query_tile *tile) {
    for (size_t lane = 0; lane < tri_min(task->query_count - first, TILE_QUERIES); lane++) {
        tri_mixture *result = tri_mixture_at(task->mixtures, task->dim, first + lane);
        result->peak = tile->peaks[lane];
        result->mass = tile->masses[lane];
        for (size_t i = 0; i < task->dim; i++) result->mixed[i] = tile->totals[i][lane];
    }
}

static void attend_batch(const tri_attention_task *task) {
    const size_t dim = task->dim, stride = tri_value_stride(dim);
    const size_t tile_count = tri_ceil_div(task->query_count, TILE_QUERIES);
    const size_t span_bytes = tri_span_layout_of(task->type, dim).end;
    wide_span span = {.task = task, .keys = task->scratch};
    span.values = span.keys + TRI_SPAN * stride;
    span.scores = (query_row *)(span.values + TRI_SPAN * stride);
    span.fetch_bytes = tri_ceil_div(span_bytes * ATTENTION_ROWS, tile_count * (TRI_SPAN + dim));

    query_tile tiles[TRI_MAX_QUERIES / TILE_QUERIES];
    size_t most = 0;
    for (size_t t = 0; t < tile_count; t++) {
        tiles[t] =
            start_tile(task, t * TILE_QUERIES, span.scores + TRI_SPAN + t * (2 * stride + 3));
        most = tri_max(most, tiles[t].most);
    }
    for (size_t s = 0; s < task->span_count; s++) {
        const bool last = s + 1 == task->span_count;
        widen_span(&span, task->spans[s], last ? most : TRI_SPAN);
        span.upcoming = (uintptr_t)(last ? task->upcoming : task->spans[s + 1]);
        span.upcoming_end = span.upcoming ? span.upcoming + span_bytes : 0;
        for (const query_tile *tile = tiles; tile < tiles + tile_count; tile++) {
            switch (tile->vectors) {
            case 1: attend_tile(&span, tile, 1, last); break;
            case 2: attend_tile(&span, tile, 2, last); break;
            default: attend_tile(&span, tile, QUERY_VECTORS, last); break;
            }
        }
    }
    for (size_t t = 0; t < tile_count; t++) finish_tile(task, t * TILE_QUERIES, &tiles[t]);
}
