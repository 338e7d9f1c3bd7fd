// What lies between the projections of q, k and v and attention itself: RoPE, and the KV cache.
#include "backend/cpu/cpu.h"
#include "backend/cpu/quantise.h"
#include "base/elementary.h"
#include "base/error.h"

typedef struct job {
    tri_cpu_backend *cpu;
    tri_activations *x, *second, *joined;
    tri_norm norm;
    size_t layer;
} job;

static void for_each_token(tri_task_fn *task, job work) {
    tri_pool_run(work.cpu->setup.pool, work.cpu->tokens, task, &work);
}

static void find_token_angles(void *context, size_t token, size_t worker) {
    (void)worker;
    const tri_cpu_backend *cpu = ((const job *)context)->cpu;
    const size_t pairs = cpu->setup.rope_pairs;
    float *cosines = cpu->angles + token * 2 * pairs, *sines = cosines + pairs;
    for (size_t j = 0; j < pairs; j++) {
        double sine, cosine;
        tri_sincos((float)cpu->places[token].position * cpu->rope_frequencies[j], &sine, &cosine);
        cosines[j] = (float)(cosine * cpu->setup.rope_amplitude);
        sines[j] = (float)(sine * cpu->setup.rope_amplitude);
    }
}

void tri_cpu_find_angles(tri_cpu_backend *cpu) {
    for_each_token(find_token_angles, (job){.cpu = cpu});
}

static void split_token(void *context, size_t token, size_t worker) {
    (void)worker;
    const job *j = context;
    const size_t dim = j->cpu->setup.kv.dim;
    const float *joined = tri_cpu_row(j->cpu, j->joined, token);
    float *q = tri_cpu_row(j->cpu, j->x, token), *gate = tri_cpu_row(j->cpu, j->second, token);
    for (size_t at = 0; at < j->x->width; at += dim) {
        memcpy(q + at, joined + 2 * at, dim * sizeof *q);
        memcpy(gate + at, joined + 2 * at + dim, dim * sizeof *gate);
    }
}

void tri_cpu_split(tri_backend *backend, tri_activations *q, tri_activations *gate,
                   tri_activations *joined) {
    for_each_token(split_token,
                   (job){.cpu = tri_cpu_of(backend), .x = q, .second = gate, .joined = joined});
}

static void rope_token(void *context, size_t token, size_t worker) {
    (void)worker;
    const job *j = context;
    tri_cpu_backend *cpu = j->cpu;
    const tri_row_kernels *row = cpu->setup.kernels->row;
    const size_t dim = cpu->setup.kv.dim, pairs = cpu->setup.rope_pairs;
    const float *cosines = cpu->angles + token * 2 * pairs;
    float *x = tri_cpu_row(cpu, j->x, token);
    for (float *head = x; head < x + j->x->width; head += dim) {
        if (j->norm.gain && !tri_normalise(row, &j->norm, head, dim, head)) cpu->overflowed = true;
        row->rotate(head, cosines, cosines + pairs, pairs);
    }
}

void tri_cpu_rope(tri_backend *backend, tri_activations *x, tri_norm norm) {
    for_each_token(rope_token, (job){.cpu = tri_cpu_of(backend), .x = x, .norm = norm});
    tri_cpu_check(tri_cpu_of(backend));
}

static void store_token(void *context, size_t token, size_t worker) {
    (void)worker;
    const job *j = context;
    tri_cpu_backend *cpu = j->cpu;
    const tri_place *place = &cpu->places[token];
    const size_t dim = cpu->setup.kv.dim;
    const float *k = tri_cpu_row(cpu, j->x, token), *v = tri_cpu_row(cpu, j->second, token);
    for (size_t head = 0; head < cpu->setup.kv.heads; head++)
        if (!tri_kv_cache_store(place->kv, cpu->setup.kernels->row, j->layer, head, place->position,
                                k + head * dim, v + head * dim))
            cpu->overflowed = true;
}

void tri_cpu_store(tri_backend *backend, size_t layer, tri_activations *k, tri_activations *v) {
    tri_cpu_backend *cpu = tri_cpu_of(backend);
    if (cpu->tokens == 0) return;
    for_each_token(store_token, (job){.cpu = cpu, .x = k, .second = v, .layer = layer});
    if (!tri_cpu_check(cpu) && cpu->setup.kv.type == TRI_F16)
        tri_error_set(&cpu->failure, TRITIUM_OVERFLOW,
                      "a key or value in layer %zu does not fit f16; use an f32 KV cache (--kv "
                      "f32)",
                      backend->model_layer);
}
