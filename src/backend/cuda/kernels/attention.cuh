// Attention over the paged cache. A block has a few queries that share a KV head: some query heads
// of a run of tokens. Its grid is [runs][KV heads][tiles of their query heads][spans, or 1].
//
// Both of a span's sums have a fixed order, so a thread takes a whole one for every query: first a
// position's scores, and then an element of the mixed values. Keys and values pass through shared
// memory in stages, so that they are fetched with wide loads, many at a time.
//
// Sums run on past a head's end and past a query's own position, with zeros. That can change the
// sign of a zero, which neither exp32 nor a code keeps.
#pragma once

#include "backend/cuda/kernels/rope.cuh"

enum {
    SPAN = TRI_CUDA_SPAN,
    KEY_TILE = TRI_CUDA_KEY_TILE,
    MOST_QUERIES = TRI_CUDA_MANY_QUERIES,
    MOST_STAGED = TRI_CUDA_FEW_STAGE / sizeof(uint4), // loads of a thread
    STEPS = 16,                                       // of a sum, between two reads of the stage
    MIXTURE_HEAD = TRI_CUDA_MIXTURE_HEAD
};

// The peak and mass of the spans so far, and the weights with which the latest one joined.
typedef struct totals {
    float peak, mass, old_weight, new_weight;
} totals;

DEVICE totals first_totals(float peak, float mass) {
    const totals t = {peak, mass, 0, 1};
    return t;
}

// The side with the higher peak has the weight exp32(0), which is 1.
DEVICE totals join_totals(totals t, float peak, float mass) {
    const bool rises = peak > t.peak;
    const float lower = exp32(rises ? t.peak - peak : peak - t.peak);
    t.old_weight = rises ? lower : 1;
    t.new_weight = rises ? 1 : lower;
    t.peak = rises ? peak : t.peak;
    t.mass = fmaf(mass, t.new_weight, t.mass * t.old_weight);
    return t;
}

DEVICE float join_mixed(totals t, float total, float mixed) {
    return fmaf(mixed, t.new_weight, total * t.old_weight);
}

// The first two fields are constants, once this is inlined.
typedef struct queries {
    unsigned capacity, stage_bytes;
    unsigned count, heads; // query j is head j % heads of token j / heads
    unsigned first;        // of all the pass's, as [tokens][query heads]
    unsigned position;     // of the first token

    // In shared memory.
    totals *joined;  // [capacity]
    float *vectors;  // [capacity][stride]
    float *weights;  // [capacity][SPAN]
    uint8_t *staged; // SPAN * stage_bytes, and padding
} queries;

DEVICE size_t query_index(const tri_cuda_attention *a, const queries *q, unsigned j) {
    return (size_t)q->first + j / q->heads * a->query_heads + j % q->heads;
}

// How many positions of a span the query sees.
DEVICE unsigned seen_by(const queries *q, unsigned j, unsigned span) {
    return least(q->position + least(j, q->count - 1) / q->heads + 1 - span * SPAN, SPAN);
}

// A rectangle of the cache, whose rows are a power of two wide in the stage. Sizes are in bytes.
typedef struct rectangle {
    const uint8_t *from;
    unsigned from_pitch, rows, width; // of the part that exists; zeros fill the rest
    unsigned staged_width, staged_pitch;
} rectangle;

DEVICE void stage_rectangle(const queries *q, rectangle r) {
    const unsigned pieces = q->stage_bytes / (unsigned)sizeof(uint4);
    const unsigned shift = (unsigned)__ffs((int)r.staged_width) - 1;
    uint4 loaded[MOST_STAGED];
    UNROLLED (unsigned i = 0; i < pieces; i++) {
        const unsigned at = (i * SPAN + threadIdx.x) * (unsigned)sizeof(uint4);
        const unsigned row = at >> shift, col = at & (r.staged_width - 1);
        const uint4 zeros = {0, 0, 0, 0};
        loaded[i] = row < r.rows && col < r.width
                        ? load_constant((const uint4 *)(r.from + row * r.from_pitch + col))
                        : zeros;
    }
    barrier();
    UNROLLED (unsigned i = 0; i < pieces; i++) {
        const unsigned at = (i * SPAN + threadIdx.x) * (unsigned)sizeof(uint4);
        *(uint4 *)(q->staged + (at >> shift) * r.staged_pitch + (at & (r.staged_width - 1))) =
            loaded[i];
    }
    barrier();
}

// sums[j] = fma(factors[j][i], x[i], sums[j]) for STEPS values of i, which lie `apart` elements.
DEVICE void add_steps(const queries *q, unsigned element, const uint8_t *first, unsigned apart,
                      const float *factors, unsigned pitch, float sums[MOST_QUERIES]) {
    float x[STEPS];
    if (element == 4) {
        UNROLLED (unsigned i = 0; i < STEPS; i++) x[i] = ((const float *)first)[i * apart];
    } else if (element == 2) {
        UNROLLED (unsigned i = 0; i < STEPS; i++) {
            x[i] = widen_f16(((const uint16_t *)first)[i * apart]);
        }
    } else {
        UNROLLED (unsigned i = 0; i < STEPS; i++) x[i] = ((const int8_t *)first)[i * apart];
    }
    UNROLLED (unsigned i = 0; i < STEPS; i += 4) {
        UNROLLED (unsigned j = 0; j < q->capacity; j++) {
            const quad f = *(const quad *)(factors + j * pitch + i);
            UNROLLED (unsigned k = 0; k < 4; k++) sums[j] = fmaf(f.v[k], x[i + k], sums[j]);
        }
    }
}

// Leaves the scores in q->weights; those of positions past `seen` mean nothing.
DEVICE void score_span(const tri_cuda_cache *cache, const queries *q, const uint8_t *span,
                       unsigned seen) {
    const unsigned p = threadIdx.x, steps = q->stage_bytes / cache->element;
    const unsigned column = KEY_TILE * cache->element, pitch = (steps + 1) * column;
    const uint8_t *own = q->staged + p / KEY_TILE * pitch + p % KEY_TILE * cache->element;
    const float *key_scales = (const float *)(span + cache->key_scales) + p;
    float dots[MOST_QUERIES] = {0}, parts[MOST_QUERIES] = {0};
    UNROLLED_BY (1, unsigned first = 0; first < cache->dim; first += steps) {
        const unsigned count = least(cache->dim - first, steps);
        const rectangle keys = {span + first * column,    cache->dim * column,
                                ceil_div(seen, KEY_TILE), count * column,
                                steps * column,           pitch};
        stage_rectangle(q, keys);
        UNROLLED_BY (1, unsigned i = 0; i < count && p < seen; i += STEPS) {
            const unsigned at = first + i;
            const bool ends_group = cache->element == 1 && (at & STEPS || at + STEPS >= cache->dim);
            const float scale = ends_group ? key_scales[at / TRI_CUDA_KEY_GROUP * SPAN] : 0;
            add_steps(q, cache->element, own + i * column, KEY_TILE, q->vectors + at, cache->stride,
                      parts);
            if (!ends_group) continue;
            UNROLLED (unsigned j = 0; j < q->capacity; j++) {
                dots[j] = fmaf(parts[j], scale, dots[j]);
                parts[j] = 0;
            }
        }
    }
    const float scale = 1 / sqrtf((float)cache->dim);
    UNROLLED (unsigned j = 0; j < q->capacity; j++) {
        q->weights[j * SPAN + p] = (cache->element == 1 ? dots[j] : parts[j]) * scale;
    }
}

// Turns the scores into weights, and joins the span to the totals. Half a warp takes a query.
DEVICE void weigh_span(const tri_cuda_cache *cache, const queries *q, const uint8_t *span,
                       unsigned index, bool is_first) {
    const unsigned lane = threadIdx.x % PARTIALS;
    UNROLLED_BY (1, unsigned j = threadIdx.x / PARTIALS; j < q->capacity; j += SPAN / PARTIALS) {
        float *weights = q->weights + j * SPAN;
        const unsigned seen = seen_by(q, j, index);
        float peak = -INFINITY, mass = 0;
        for (unsigned p = lane; p < seen; p += PARTIALS) peak = fmaxf(peak, weights[p]);
        UNROLLED (unsigned distance = PARTIALS / 2; distance > 0; distance /= 2) {
            peak = fmaxf(peak, shuffle_float(peak, distance));
        }
        UNROLLED_BY (4, unsigned p = lane; p < SPAN; p += PARTIALS) {
            float weight = p < seen ? exp32(weights[p] - peak) : 0;
            mass += weight;
            if (cache->element == 1 && p < seen)
                weight *= ((const float *)(span + cache->value_scales))[p];
            weights[p] = weight;
        }
        mass = sum16_total(mass);
        if (lane == 0)
            q->joined[j] =
                is_first ? first_totals(peak, mass) : join_totals(q->joined[j], peak, mass);
    }
}

// Element i of the span's mixed values, for each query.
DEVICE void mix_span(const tri_cuda_cache *cache, const queries *q, const uint8_t *span,
                     unsigned seen, unsigned first_element, float mixed[MOST_QUERIES]) {
    const unsigned steps = q->stage_bytes / cache->element, row = SPAN * cache->element;
    const unsigned pitch = cache->stride * cache->element, skipped = first_element * cache->element;
    UNROLLED_BY (1, unsigned first = 0; first < seen; first += steps) {
        const unsigned count = least(seen - first, steps);
        const rectangle values = {span + cache->values + first * pitch + skipped,
                                  pitch,
                                  count,
                                  pitch - skipped,
                                  row,
                                  row};
        stage_rectangle(q, values);
        UNROLLED_BY (1, unsigned p = 0; p < count && first_element + threadIdx.x < cache->dim;
                     p += STEPS) {
            add_steps(q, cache->element, q->staged + p * row + threadIdx.x * cache->element, SPAN,
                      q->weights + first + p, SPAN, mixed);
        }
    }
}

// Leaves element i of a span's mixtures for join_spans.
DEVICE void store_mixtures(const tri_cuda_attention *a, const queries *q, unsigned span, unsigned i,
                           const float mixed[MOST_QUERIES]) {
    UNROLLED (unsigned j = 0; j < q->capacity; j++) {
        if (j >= q->count) break;
        float *mixture =
            a->mixtures + (query_index(a, q, j) * a->spans + span) * (MIXTURE_HEAD + a->cache.dim);
        mixture[MIXTURE_HEAD + i] = mixed[j];
        if (i < MIXTURE_HEAD) mixture[i] = i == 0 ? q->joined[j].peak : q->joined[j].mass;
    }
}

// Joins them at once instead. The totals are kept in the result, where element i is this thread's.
DEVICE void join_mixtures(const tri_cuda_attention *a, const queries *q, unsigned span, unsigned i,
                          const float mixed[MOST_QUERIES]) {
    float before[MOST_QUERIES];
    UNROLLED (unsigned j = 0; j < q->capacity; j++) {
        before[j] =
            span > 0 && j < q->count ? a->result[query_index(a, q, j) * a->cache.dim + i] : 0;
    }
    UNROLLED (unsigned j = 0; j < q->capacity; j++) {
        if (j >= q->count) break;
        const totals t = q->joined[j];
        const float total = span > 0 ? join_mixed(t, before[j], mixed[j]) : mixed[j];
        a->result[query_index(a, q, j) * a->cache.dim + i] =
            span == q->position / SPAN ? total * (1 / t.mass) : total;
    }
}

DEVICE void attend(const tri_cuda_attention *a, unsigned capacity, unsigned stage_bytes) {
    const tri_cuda_cache *cache = &a->cache;
    const tri_cuda_run run = a->runs[blockIdx.z];
    const tri_cuda_place place = a->places[run.first];
    const unsigned sharing = a->query_heads / cache->heads, tiles = ceil_div(sharing, capacity);
    const unsigned kv_head = blockIdx.y / tiles, first_head = blockIdx.y % tiles * capacity;
    if (blockIdx.x > place.position / SPAN) return;

    queries q;
    q.capacity = capacity;
    q.stage_bytes = stage_bytes;
    q.heads = least(sharing - first_head, capacity);
    q.count = run.count * q.heads;
    q.first = run.first * a->query_heads + kv_head * sharing + first_head;
    q.position = place.position;
    q.joined = (totals *)shared_memory();
    q.weights = (float *)(q.joined + capacity);
    q.vectors = q.weights + capacity * SPAN;
    q.staged = (uint8_t *)(q.vectors + capacity * cache->stride);
    UNROLLED_BY (4, unsigned at = threadIdx.x; at < capacity * cache->stride; at += SPAN) {
        const unsigned j = at / cache->stride, i = at % cache->stride;
        q.vectors[at] =
            j < q.count && i < cache->dim ? a->q[query_index(a, &q, j) * cache->dim + i] : 0;
    }

    // The barriers of each stage also order the queries and the weights.
    const unsigned last = a->mixtures ? blockIdx.x : place.position / SPAN;
    UNROLLED_BY (1, unsigned index = blockIdx.x; index <= last; index++) {
        const uint8_t *span = span_at(cache, &place, index, kv_head);
        const unsigned seen = seen_by(&q, q.count - 1, index);
        score_span(cache, &q, span, seen);
        barrier();
        weigh_span(cache, &q, span, index, index == blockIdx.x);
        UNROLLED_BY (1, unsigned first = 0; first < cache->dim; first += SPAN) {
            const unsigned i = first + threadIdx.x;
            float mixed[MOST_QUERIES] = {0};
            mix_span(cache, &q, span, seen, first, mixed);
            if (i >= cache->dim) continue;
            if (a->mixtures)
                store_mixtures(a, &q, index, i, mixed);
            else
                join_mixtures(a, &q, index, i, mixed);
        }
    }
}

DEVICE void attend_few(const tri_cuda_attention *a) {
    attend(a, TRI_CUDA_FEW_QUERIES, TRI_CUDA_FEW_STAGE);
}

DEVICE void attend_many(const tri_cuda_attention *a) {
    attend(a, TRI_CUDA_MANY_QUERIES, TRI_CUDA_MANY_STAGE);
}

// Joins the mixtures in order. The grid is [tokens][query heads][elements / threads].
DEVICE void join_spans(const tri_cuda_attention *a) {
    enum { BATCH = 8 }; // spans that are loaded before the first of them is used
    const unsigned dim = a->cache.dim, i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= dim) return;
    const unsigned last = a->places[blockIdx.z].position / SPAN;
    const size_t query = (size_t)blockIdx.z * a->query_heads + blockIdx.y,
                 size = MIXTURE_HEAD + dim;
    const float *mixtures = a->mixtures + query * a->spans * size;
    totals t = first_totals(mixtures[0], mixtures[1]);
    float total = mixtures[MIXTURE_HEAD + i];
    UNROLLED_BY (1, unsigned first = 1; first <= last; first += BATCH) {
        float peaks[BATCH], masses[BATCH], mixed[BATCH];
        UNROLLED (unsigned s = 0; s < BATCH; s++) {
            const float *next = mixtures + least(first + s, last) * size;
            peaks[s] = next[0];
            masses[s] = next[1];
            mixed[s] = next[MIXTURE_HEAD + i];
        }
        UNROLLED (unsigned s = 0; s < BATCH; s++) {
            if (first + s > last) break;
            t = join_totals(t, peaks[s], masses[s]);
            total = join_mixed(t, total, mixed[s]);
        }
    }
    a->result[query * dim + i] = total * (1 / t.mass);
}
