// Cuts attention into tasks. A span is 128 positions of the KV cache. Prefill has enough queries to
// keep the threads busy, so a task walks all the spans for a slice of the queries. Decode has too
// few, so each span is a task of its own and the partial results are merged afterwards. Either way
// they are merged in the same order.
#include <math.h>
#include <stdlib.h>

#include "backend/cpu/cpu.h"
#include "base/error.h"
#include "base/memory.h"
#include "os/clock.h"

enum {
    TASKS_PER_THREAD = 8,  // with fewer than this, the threads finish too far apart
    MOST_SPLIT_TOKENS = 16 // bounds the memory that the parts take
};

// Queries of one sequence whose tokens end in the same span. The queries of a KV head are numbered
// token * group + head within the group.
typedef struct slice {
    size_t first_query, queries;
    size_t spans;
    size_t first_part; // a part is one query's mixture for one span: [spans][queries]
} slice;

// Every task runs once for each KV head.
typedef struct task {
    const slice *slice;
    size_t first_span, spans;
} task;

typedef struct scratch_array {
    void *data;
    size_t bytes;
} scratch_array;

struct tri_attention {
    size_t heads, dim;           // of the KV cache
    size_t group;                // query heads for each KV head
    scratch_array slices, tasks; // [slice_count], [task_count]
    scratch_array slice_of;      // when split, [queries of a KV head] pointers
    scratch_array parts;         // when split, [heads][part_count]
    scratch_array scratch;       // [threads][scratch_bytes]
    size_t scratch_bytes;        // the kernel's scratch, its mixtures, and its list of spans
    size_t slice_count, task_count, part_count;

    // The operation.
    const tri_cpu_backend *cpu;
    const float *queries;
    float *result;
    size_t layer;
    bool split;
};

tri_attention *tri_attention_create(const tri_backend_setup *setup) {
    tri_attention *a = tri_alloc(1, sizeof *a);
    if (!a) return NULL;
    a->heads = setup->kv.heads;
    a->dim = setup->kv.dim;
    a->group = setup->query_heads / tri_max(a->heads, 1);
    return a;
}

void tri_attention_destroy(tri_attention *attention) {
    if (!attention) return;
    tri_free_aligned(attention->slices.data);
    tri_free_aligned(attention->tasks.data);
    tri_free_aligned(attention->slice_of.data);
    tri_free_aligned(attention->parts.data);
    tri_free_aligned(attention->scratch.data);
    free(attention);
}

// Scratch grows with the context, by half each time so that it seldom must. Its contents are lost.
static bool reserve(scratch_array *r, size_t count, size_t size) {
    if (count * size <= r->bytes) return true;
    tri_free_aligned(r->data);
    r->data = tri_alloc_aligned(count, size + size / 2);
    r->bytes = r->data ? count * (size + size / 2) : 0;
    return r->data != NULL;
}

static const tri_place *place_of(const tri_attention *a, size_t query) {
    return &a->cpu->places[query / a->group];
}

static size_t spans_of(const tri_place *place) {
    return place->position / TRI_SPAN + 1;
}

// In the queries and in the result.
static size_t offset_of(const tri_attention *a, size_t head, size_t query) {
    return ((query / a->group * a->heads + head) * a->group + query % a->group) * a->dim;
}

// ---- The tasks ----

static const task *task_at(const tri_attention *a, size_t item) {
    return (const task *)a->tasks.data + item % a->task_count;
}

static const uint8_t *span_of(const tri_attention *a, size_t item, size_t index) {
    const task *t = task_at(a, item);
    return tri_kv_cache_span(place_of(a, t->slice->first_query)->kv, t->first_span + index,
                             a->layer, item / a->task_count);
}

static tri_mixture *part_of(const tri_attention *a, size_t head, const slice *s, size_t span,
                            size_t index) {
    return tri_mixture_at(a->parts.data, a->dim,
                          head * a->part_count + s->first_part + span * s->queries + index);
}

static void finish(const tri_attention *a, size_t head, size_t query, const tri_mixture *total) {
    a->cpu->setup.kernels->row->normalise(total->mixed, 1 / total->mass, NULL, a->dim,
                                          a->result + offset_of(a, head, query));
}

static void attend(void *context, size_t item, size_t worker) {
    const tri_attention *a = context;
    const task *t = task_at(a, item);
    const slice *s = t->slice;
    const size_t head = item / a->task_count, last_span = t->first_span + t->spans - 1;
    char *scratch = (char *)a->scratch.data + worker * a->scratch_bytes;
    void *totals = scratch + tri_attention_scratch_bytes(a->dim);
    const uint8_t **spans = (const uint8_t **)tri_mixture_at(totals, a->dim, TRI_MAX_QUERIES);
    for (size_t i = 0; i < t->spans; i++) spans[i] = span_of(a, item, i);
    tri_query queries[TRI_MAX_QUERIES];
    for (size_t i = 0; i < s->queries; i++) {
        const size_t query = s->first_query + i;
        const size_t seen = place_of(a, query)->position + 1 - last_span * TRI_SPAN;
        queries[i] = (tri_query){a->queries + offset_of(a, head, query), tri_min(seen, TRI_SPAN)};
    }

    a->cpu->setup.kernels->attend(&(tri_attention_task){
        .queries = queries,
        .query_count = s->queries,
        .spans = spans,
        .span_count = t->spans,
        .type = a->cpu->setup.kv.type,
        .dim = a->dim,
        .scale = 1 / sqrtf((float)a->dim),
        // A thread most often takes the next item next.
        .upcoming = item + 1 < a->heads * a->task_count ? span_of(a, item + 1, 0) : NULL,
        .mixtures = a->split ? part_of(a, head, s, t->first_span, 0) : totals,
        .scratch = scratch,
    });
    for (size_t i = 0; !a->split && i < s->queries; i++)
        finish(a, head, s->first_query + i, tri_mixture_at(totals, a->dim, i));
}

// One item for each query head of each token.
static void join_parts(void *context, size_t item, size_t worker) {
    (void)worker;
    const tri_attention *a = context;
    const size_t head = item / (a->cpu->tokens * a->group);
    const size_t query = item % (a->cpu->tokens * a->group);
    const slice *s = ((const slice **)a->slice_of.data)[query];
    tri_mixture *total = part_of(a, head, s, 0, query - s->first_query);
    for (size_t span = 1; span < s->spans; span++)
        tri_mixture_join(total, part_of(a, head, s, span, query - s->first_query), a->dim,
                         a->cpu->setup.kernels->row->blend);
    finish(a, head, query, total);
}

// ---- The plan ----

// Cuts the queries into slices of at most `size`, and returns how many tasks they make in all.
static size_t cut(tri_attention *a, size_t size) {
    const tri_place *places = a->cpu->places;
    slice *slices = a->slices.data;
    a->slice_count = a->task_count = a->part_count = 0;
    for (size_t first = 0, end = 0; first < a->cpu->tokens; first = end) {
        const size_t spans = spans_of(&places[first]);
        while (end < a->cpu->tokens && places[end].kv == places[first].kv &&
               spans_of(&places[end]) == spans)
            end++;
        for (size_t query = first * a->group; query < end * a->group; query += size) {
            const size_t queries = tri_min(size, end * a->group - query);
            slices[a->slice_count++] = (slice){query, queries, spans, a->part_count};
            a->part_count += spans * queries;
            a->task_count += a->split ? spans : 1;
        }
    }
    return a->heads * a->task_count;
}

// Large slices read the KV cache least often. To give the threads enough tasks, slices first shrink
// to one tile, then the spans are split, and only then, if threads would be idle, do slices shrink
// further.
static void choose_slices(tri_attention *a, size_t threads) {
    const size_t plenty = threads > 1 ? TASKS_PER_THREAD * threads : 1;
    size_t size = TRI_MAX_QUERIES;
    a->split = false;
    while (cut(a, size) < plenty && size > TRI_QUERY_TILE) size -= TRI_QUERY_TILE;
    a->split = a->heads * a->task_count < plenty && a->cpu->tokens <= MOST_SPLIT_TOKENS &&
               a->part_count > a->cpu->tokens * a->group;
    size = tri_min(size, a->cpu->tokens * a->group);
    while (cut(a, size) < threads && size > 1) size = tri_ceil_div(size, 2);
}

// False when memory runs out.
static bool plan(tri_attention *a, size_t threads) {
    const size_t queries = a->cpu->tokens * a->group;
    if (!reserve(&a->slices, queries, sizeof(slice))) return false;
    choose_slices(a, threads);
    if (!reserve(&a->tasks, a->task_count, sizeof(task)) ||
        !reserve(&a->slice_of, a->split ? queries : 0, sizeof(slice *)) ||
        !reserve(&a->parts, a->split ? a->heads * a->part_count : 0, tri_mixture_bytes(a->dim)))
        return false;

    task *next = a->tasks.data;
    size_t most_spans = 0;
    for (size_t i = 0; i < a->slice_count; i++) {
        const slice *s = (const slice *)a->slices.data + i;
        const size_t step = a->split ? 1 : s->spans;
        for (size_t span = 0; span < s->spans; span += step) *next++ = (task){s, span, step};
        for (size_t q = 0; a->split && q < s->queries; q++)
            ((const slice **)a->slice_of.data)[s->first_query + q] = s;
        most_spans = tri_max(most_spans, step);
    }
    a->scratch_bytes = tri_attention_scratch_bytes(a->dim) +
                       TRI_MAX_QUERIES * tri_mixture_bytes(a->dim) +
                       tri_round_up(most_spans * sizeof(uint8_t *), TRI_CACHE_LINE);
    return reserve(&a->scratch, threads, a->scratch_bytes);
}

static uint64_t bytes_read(const tri_cpu_backend *cpu) {
    uint64_t positions = 0;
    for (size_t t = 0; t < cpu->tokens; t++)
        if (t + 1 == cpu->tokens || cpu->places[t + 1].kv != cpu->places[t].kv)
            positions += cpu->places[t].position + 1;
    return positions * (tri_kv_position_bytes(&cpu->setup.kv) / cpu->setup.kv.layers);
}

void tri_cpu_attend(tri_backend *backend, tri_activations *result, tri_activations *q,
                    size_t layer) {
    tri_cpu_backend *cpu = tri_cpu_of(backend);
    if (cpu->tokens == 0) return;
    const double start = tri_now();
    tri_pool *pool = cpu->setup.pool;
    tri_attention *a = cpu->attention;
    a->cpu = cpu;
    a->queries = q->values;
    a->result = result->values;
    a->layer = layer;
    if (plan(a, tri_pool_threads(pool))) {
        tri_pool_share(pool, a->heads * a->task_count, attend, a);
        if (a->split) tri_pool_run(pool, a->heads * cpu->tokens * a->group, join_parts, a);
    } else {
        (void)TRI_NO_MEMORY(&cpu->failure, "attention");
        tri_cpu_give_up(cpu);
    }
    cpu->setup.profile->seconds[TRI_STAGE_ATTENTION] += tri_now() - start;
    cpu->setup.profile->bytes[TRI_STAGE_ATTENTION] += bytes_read(cpu);
}
