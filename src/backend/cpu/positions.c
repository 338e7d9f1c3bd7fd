// RoPE and the write to the KV cache: the steps between the projections of q, k and v and
// attention.
#include "backend/cpu/input.h"
#include "base/elementary.h"

enum { RUN_PAIRS = 16 }; // a cache line of cosines

static void find_angles(void *context, size_t item, size_t worker) {
    (void)worker;
    const tri_cpu_backend *cpu = context;
    const size_t pairs = cpu->setup.rope_pairs, runs = tri_ceil_div(pairs, RUN_PAIRS);
    const size_t token = item / runs, first = item % runs * RUN_PAIRS;
    float *cosines = cpu->angles + token * 2 * pairs, *sines = cosines + pairs;
    for (size_t j = first; j < tri_min(first + RUN_PAIRS, pairs); j++) {
        double sine, cosine;
        tri_sincos((float)cpu->places[token].position * cpu->rope_frequencies[j], &sine, &cosine);
        cosines[j] = (float)(cosine * cpu->setup.rope_amplitude);
        sines[j] = (float)(sine * cpu->setup.rope_amplitude);
    }
}

void tri_cpu_find_angles(tri_cpu_backend *cpu) {
    tri_pool_run(cpu->setup.pool, cpu->tokens * tri_ceil_div(cpu->setup.rope_pairs, RUN_PAIRS),
                 find_angles, cpu);
}

// ---- A task is one token's KV head, with the query heads that share it ----

typedef struct job {
    tri_cpu_backend *cpu;
    tri_activations *q, *k, *v, *gate, *joined;
    tri_norm q_norm, k_norm;
    size_t layer;
    atomic_bool too_large; // for the cache
} job;

static void for_each_head(tri_task_fn *task, job *j) {
    tri_pool_run(j->cpu->setup.pool, j->cpu->tokens * j->cpu->setup.kv.heads, task, j);
}

// The task's part of a token's heads.
static float *heads_of(const job *j, const tri_activations *x, size_t item) {
    return x->values + item * (x->width / j->cpu->setup.kv.heads);
}

static void split_heads(void *context, size_t item, size_t worker) {
    (void)worker;
    const job *j = context;
    const size_t dim = j->cpu->setup.kv.dim;
    const float *joined = heads_of(j, j->joined, item);
    float *q = heads_of(j, j->q, item), *gate = heads_of(j, j->gate, item);
    for (size_t at = 0; at < j->q->width / j->cpu->setup.kv.heads; at += dim) {
        memcpy(q + at, joined + 2 * at, dim * sizeof *q);
        memcpy(gate + at, joined + 2 * at + dim, dim * sizeof *gate);
    }
}

void tri_cpu_split(tri_backend *backend, tri_activations *q, tri_activations *gate,
                   tri_activations *joined) {
    for_each_head(split_heads,
                  &(job){.cpu = tri_cpu_of(backend), .q = q, .gate = gate, .joined = joined});
}

static void rope(const job *j, const tri_activations *x, const tri_norm *norm, size_t item) {
    tri_cpu_backend *cpu = j->cpu;
    const size_t dim = cpu->setup.kv.dim, pairs = cpu->setup.rope_pairs;
    const float *cosines = cpu->angles + item / cpu->setup.kv.heads * 2 * pairs;
    for (float *head = heads_of(j, x, item); head < heads_of(j, x, item + 1); head += dim) {
        if (norm->gain) tri_cpu_normalise(cpu, norm, head, dim, head);
        cpu->setup.kernels->row->rotate(head, cosines, cosines + pairs, pairs);
    }
}

static void rope_and_store_head(void *context, size_t item, size_t worker) {
    (void)worker;
    job *j = context;
    const tri_cpu_backend *cpu = j->cpu;
    const tri_place *place = &cpu->places[item / cpu->setup.kv.heads];
    rope(j, j->q, &j->q_norm, item);
    rope(j, j->k, &j->k_norm, item);
    if (!tri_kv_cache_store(place->kv, cpu->setup.kernels->row, j->layer,
                            item % cpu->setup.kv.heads, place->position, heads_of(j, j->k, item),
                            heads_of(j, j->v, item)))
        j->too_large = true;
}

void tri_cpu_rope_and_store(tri_backend *backend, tri_heads q, tri_heads k, tri_activations *v,
                            size_t layer) {
    tri_cpu_backend *cpu = tri_cpu_of(backend);
    job j = {
        .cpu = cpu, .q = q.x, .k = k.x, .v = v, .q_norm = q.norm, .k_norm = k.norm, .layer = layer};
    for_each_head(rope_and_store_head, &j);
    if (!tri_cpu_check(cpu) || !j.too_large) return;
    cpu->overflowed = true;
    if (!tri_cpu_check(cpu) && cpu->setup.kv.type == TRI_KV_F16)
        (void)tri_fail_f16_cache(backend->model_layer, &cpu->failure);
}
