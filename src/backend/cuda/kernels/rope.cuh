// The heads' norms, RoPE, and the KV cache. A block is one warp, for one token's query, key or
// value head.
#pragma once

#include "backend/cuda/kernels/common.cuh"

DEVICE uint8_t *span_at(const tri_cuda_cache *cache, const tri_cuda_place *place, unsigned page,
                        unsigned head) {
    return place->pages[page] + cache->layer + (size_t)head * cache->span;
}

// A head in shared memory, and what is still to be done to it.
typedef struct head_values {
    const float *x, *gain;
    float factor;
    const float *cosines;
    unsigned pairs;
} head_values;

DEVICE float head_normalised(const head_values *h, unsigned i) {
    return h->gain ? (h->x[i] * h->factor) * h->gain[i] : h->x[i];
}

DEVICE float head_at(const head_values *h, unsigned i) {
    if (i >= 2 * h->pairs) return head_normalised(h, i);
    const unsigned j = i < h->pairs ? i : i - h->pairs;
    const float a = head_normalised(h, j), b = head_normalised(h, j + h->pairs);
    const float cosine = h->cosines[j], sine = h->cosines[h->pairs + j];
    return i < h->pairs ? a * cosine - b * sine : b * cosine + a * sine;
}

DEVICE head_values load_head(const tri_cuda_rope *a, const float *from, const float *gain,
                             float eps, unsigned pairs) {
    const unsigned dim = a->cache.dim;
    float *x = (float *)shared_memory();
    for (unsigned i = threadIdx.x; i < dim; i += WARP) x[i] = from[i];
    barrier();
    const float factor = gain ? 1 / rms(sum_squares(x, dim), dim, eps, &a->site) : 1;
    const head_values h = {x, gain, factor, a->angles + (size_t)blockIdx.y * 2 * a->pairs, pairs};
    return h;
}

// In q8, a key has a scale for each turn of the loop, and a value one for all.
DEVICE void store_head(const tri_cuda_rope *a, const head_values *h, unsigned head, bool is_key) {
    const tri_cuda_cache *cache = &a->cache;
    const tri_cuda_place *place = &a->places[blockIdx.y];
    const unsigned at = place->position % TRI_CUDA_SPAN, tile = TRI_CUDA_KEY_TILE;
    uint8_t *span = span_at(cache, place, place->position / TRI_CUDA_SPAN, head);
    uint8_t *elements = is_key ? span : span + cache->values;
    float *scales = (float *)(span + (is_key ? cache->key_scales : cache->value_scales)) + at;

    uint32_t largest = 0;
    for (unsigned i = threadIdx.x; cache->element == 1 && !is_key && i < cache->dim; i += WARP)
        largest = most(largest, magnitude(h->x[i]));
    for (unsigned first = 0; first < cache->dim; first += TRI_CUDA_KEY_GROUP) {
        const unsigned i = first + threadIdx.x;
        const float x = i < cache->dim ? head_at(h, i) : 0;
        // From 65520 on, a number rounds to infinity in f16.
        if (!(fabsf(x) < (cache->element == 2 ? 65520 : INFINITY)))
            report(&a->site, TRI_CUDA_KV_TOO_LARGE);
        float peak = 0;
        if (cache->element == 1) {
            peak = group_peak(warp_max(is_key ? magnitude(x) : largest, WARP));
            if (is_key ? i == first : i == 0)
                scales[first / TRI_CUDA_KEY_GROUP * TRI_CUDA_SPAN] = peak / 127;
        }
        if (i >= cache->dim) continue;
        const unsigned index =
            is_key ? (at / tile * cache->dim + i) * tile + at % tile : at * cache->stride + i;
        if (cache->element == 4)
            ((float *)elements)[index] = x;
        else if (cache->element == 2)
            ((uint16_t *)elements)[index] = narrow_f16(x);
        else
            ((int8_t *)elements)[index] = code_of(x * (127 / peak));
    }
}

DEVICE void rope_and_store(const tri_cuda_rope *a) {
    const unsigned dim = a->cache.dim;
    if (blockIdx.x < a->query_heads) {
        const size_t at = ((size_t)blockIdx.y * a->query_heads + blockIdx.x) * dim;
        const head_values h =
            load_head(a, a->joined ? a->joined + 2 * at : a->q + at, a->q_gain, a->q_eps, a->pairs);
        for (unsigned i = threadIdx.x; i < dim; i += WARP) {
            a->q[at + i] = head_at(&h, i);
            if (a->joined) a->gate[at + i] = a->joined[2 * at + dim + i];
        }
        return;
    }
    const unsigned head = (blockIdx.x - a->query_heads) / 2;
    const bool is_key = (blockIdx.x - a->query_heads) % 2 == 0;
    const size_t at = ((size_t)blockIdx.y * a->cache.heads + head) * dim;
    const head_values h = load_head(a, (is_key ? a->k : a->v) + at, is_key ? a->k_gain : NULL,
                                    a->k_eps, is_key ? a->pairs : 0);
    store_head(a, &h, head, is_key);
}
