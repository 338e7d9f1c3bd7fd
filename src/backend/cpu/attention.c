// The kernels attend to one span at a time. A prompt has tokens enough to keep the threads busy, so
// a task walks all the spans of its tokens. Decoding has not, so each span is a task of its own and
// the parts are joined afterwards. Either way they are joined in the same order.
#include <math.h>
#include <stdlib.h>

#include "backend/cpu/cpu.h"
#include "base/error.h"
#include "base/memory.h"
#include "os/clock.h"

enum {
    RUN_TOKENS = 16,     // tokens that read a span while it is in cache
    TASKS_PER_THREAD = 8 // with fewer than this, spans become tasks
};

// Unnormalised results for the query heads of one KV head.
typedef struct partial {
    tri_softmax *softmax; // [group]
    float *mixed;         // [group][value stride]
} partial;

// Neighbouring tokens of one sequence, and the spans that a task reads for them.
typedef struct run {
    size_t first_token, tokens;
    size_t first_span, spans;
} run;

struct tri_attention {
    size_t heads, dim;    // of the KV cache
    size_t group, stride; // query heads for each KV head; floats for each in `mixed`
    partial partials;     // [threads][RUN_TOKENS + 1], or when split [KV heads][parts]
    size_t partial_capacity;
    run *runs;
    size_t run_count, run_capacity;
    size_t *first_part; // [tokens + 1]; a part is a pair of a token and a span

    // The step.
    const tri_cpu_backend *cpu;
    const float *queries;
    float *result;
    size_t layer;
};

// Room grows with the context, twice over so that it seldom has to.
static bool reserve(tri_attention *a, size_t partials, size_t runs) {
    if (partials > a->partial_capacity) {
        free(a->partials.softmax);
        tri_free_aligned(a->partials.mixed);
        a->partials.softmax = tri_alloc(2 * partials, a->group * sizeof(tri_softmax));
        a->partials.mixed = tri_alloc_aligned(2 * partials, a->group * a->stride * sizeof(float));
        a->partial_capacity = a->partials.softmax && a->partials.mixed ? 2 * partials : 0;
    }
    if (runs > a->run_capacity) {
        free(a->runs);
        a->runs = tri_alloc(2 * runs, sizeof *a->runs);
        a->run_capacity = a->runs ? 2 * runs : 0;
    }
    return partials <= a->partial_capacity && runs <= a->run_capacity;
}

tri_attention *tri_attention_create(const tri_backend_setup *setup) {
    tri_attention *a = tri_alloc(1, sizeof *a);
    if (!a) return NULL;
    a->heads = setup->kv.heads;
    a->dim = setup->kv.dim;
    a->group = setup->query_heads / tri_max(a->heads, 1);
    a->stride = tri_value_stride(a->dim);
    a->first_part = tri_alloc(setup->max_tokens + 1, sizeof *a->first_part);
    if (a->first_part) return a;
    free(a);
    return NULL;
}

void tri_attention_destroy(tri_attention *attention) {
    if (!attention) return;
    free(attention->partials.softmax);
    tri_free_aligned(attention->partials.mixed);
    free(attention->runs);
    free(attention->first_part);
    free(attention);
}

static partial partial_at(const tri_attention *a, size_t index) {
    return (partial){a->partials.softmax + index * a->group,
                     a->partials.mixed + index * a->group * a->stride};
}

static size_t spans_of(const tri_attention *a, size_t token) {
    return a->cpu->places[token].position / TRI_SPAN + 1;
}

static tri_kv_span stored(const tri_attention *a, size_t token, size_t span, size_t head) {
    return tri_kv_cache_span(a->cpu->places[token].kv, span, a->layer, head);
}

static size_t head_offset(const tri_attention *a, size_t token, size_t head) {
    return (token * a->heads + head) * a->group * a->dim;
}

// ---- The mathematics ----

static void attend_to_span(const tri_attention *a, size_t token, size_t head, size_t span,
                           const void *upcoming, partial result) {
    const tri_kv_span source = stored(a, token, span, head);
    a->cpu->setup.kernels->attend(&(tri_attention_task){
        .queries = a->queries + head_offset(a, token, head),
        .query_count = a->group,
        .dim = a->dim,
        .keys = source.keys,
        .values = source.values,
        .type = a->cpu->setup.kv.type,
        .count = tri_min(a->cpu->places[token].position + 1 - span * TRI_SPAN, TRI_SPAN),
        .scale = 1 / sqrtf((float)a->dim),
        .upcoming = upcoming,
        .softmax = result.softmax,
        .mixed = result.mixed,
    });
}

static void join(const tri_attention *a, partial total, partial part) {
    for (size_t q = 0; q < a->group; q++) {
        const tri_softmax old = total.softmax[q];
        const tri_softmax added = part.softmax[q];
        // The side with the higher peak has the weight exp32(0), which is 1.
        const bool rises = added.peak > old.peak;
        const float old_weight = rises ? tri_exp_f32(old.peak - added.peak) : 1;
        const float added_weight = rises ? 1 : tri_exp_f32(added.peak - old.peak);
        total.softmax[q] = (tri_softmax){rises ? added.peak : old.peak,
                                         fmaf(added.mass, added_weight, old.mass * old_weight)};
        a->cpu->setup.kernels->row->blend(total.mixed + q * a->stride, old_weight,
                                          part.mixed + q * a->stride, added_weight, a->stride);
    }
}

static void finish(const tri_attention *a, size_t token, size_t head, partial total) {
    float *out = a->result + head_offset(a, token, head);
    for (size_t q = 0; q < a->group; q++)
        a->cpu->setup.kernels->row->normalise(
            total.mixed + q * a->stride, 1 / total.softmax[q].mass, NULL, a->dim, out + q * a->dim);
}

// ---- The tasks: one for each KV head and run ----

// The keys that the same thread will most likely read after this span.
static const void *upcoming_keys(const tri_attention *a, size_t item, size_t span) {
    const run *r = &a->runs[item % a->run_count];
    if (span + 1 < r->first_span + r->spans) {
        span++;
    } else if (item + 1 < a->run_count * a->heads) {
        r = &a->runs[++item % a->run_count];
        span = r->first_span;
    }
    return stored(a, r->first_token + r->tokens - 1, span, item / a->run_count).keys;
}

static void attend_whole(void *context, size_t item, size_t worker) {
    const tri_attention *a = context;
    const run *r = &a->runs[item % a->run_count];
    const size_t head = item / a->run_count;
    const size_t totals = worker * (RUN_TOKENS + 1);
    const partial part = partial_at(a, totals + RUN_TOKENS);

    for (size_t span = 0; span < r->spans; span++)
        for (size_t i = 0; i < r->tokens; i++) {
            const partial total = partial_at(a, totals + i);
            attend_to_span(a, r->first_token + i, head, span,
                           i == 0 ? upcoming_keys(a, item, span) : NULL, span == 0 ? total : part);
            if (span > 0) join(a, total, part);
        }
    for (size_t i = 0; i < r->tokens; i++)
        finish(a, r->first_token + i, head, partial_at(a, totals + i));
}

static partial part_of(const tri_attention *a, size_t token, size_t head, size_t span) {
    return partial_at(a, head * a->first_part[a->cpu->tokens] + a->first_part[token] + span);
}

static void attend_part(void *context, size_t item, size_t worker) {
    (void)worker;
    const tri_attention *a = context;
    const run *r = &a->runs[item % a->run_count];
    const size_t head = item / a->run_count;
    for (size_t i = 0; i < r->tokens; i++)
        attend_to_span(a, r->first_token + i, head, r->first_span,
                       i == 0 ? upcoming_keys(a, item, r->first_span) : NULL,
                       part_of(a, r->first_token + i, head, r->first_span));
}

static void join_parts(void *context, size_t item, size_t worker) {
    (void)worker;
    const tri_attention *a = context;
    const size_t head = item / a->cpu->tokens;
    const size_t token = item % a->cpu->tokens;
    const partial total = part_of(a, token, head, 0);
    for (size_t span = 1; span < spans_of(a, token); span++)
        join(a, total, part_of(a, token, head, span));
    finish(a, token, head, total);
}

// ---- The plan ----

// Lists the runs, whose tokens all end in one span, and returns the count of parts.
static size_t list_runs(tri_attention *a, bool split) {
    const tri_place *places = a->cpu->places;
    const size_t tokens = a->cpu->tokens;
    a->run_count = 0;
    for (size_t first = 0, end = 0; first < tokens; first = end) {
        const size_t spans = spans_of(a, first);
        for (; end < tri_min(tokens, first + RUN_TOKENS); end++) {
            if (places[end].kv != places[first].kv || spans_of(a, end) != spans) break;
            a->first_part[end + 1] = a->first_part[end] + spans;
        }
        const size_t step = split ? 1 : spans;
        for (size_t span = 0; span < spans; span += step)
            a->runs[a->run_count++] = (run){first, end - first, span, step};
    }
    return a->first_part[tokens];
}

static uint64_t bytes_read(const tri_attention *a) {
    const tri_cpu_backend *cpu = a->cpu;
    uint64_t positions = 0;
    for (size_t t = 0; t < cpu->tokens; t++)
        if (t + 1 == cpu->tokens || cpu->places[t + 1].kv != cpu->places[t].kv)
            positions += cpu->places[t].position + 1;
    return positions * 2 * a->heads * a->dim * tri_float_size(cpu->setup.kv.type);
}

// False when memory runs out.
static bool run_tasks(tri_attention *a) {
    tri_pool *pool = a->cpu->setup.pool;
    const size_t threads = tri_pool_threads(pool), tokens = a->cpu->tokens;
    if (!reserve(a, threads * (RUN_TOKENS + 1), tokens)) return false;
    const size_t parts = list_runs(a, false);
    const bool too_few_tasks = threads > 1 && a->heads * a->run_count < TASKS_PER_THREAD * threads;
    if (!too_few_tasks || parts == tokens || tokens > RUN_TOKENS) {
        tri_pool_share(pool, a->heads * a->run_count, attend_whole, a);
        return true;
    }
    if (!reserve(a, a->heads * parts, parts)) return false;
    list_runs(a, true);
    tri_pool_run(pool, a->heads * a->run_count, attend_part, a);
    tri_pool_run(pool, a->heads * tokens, join_parts, a);
    return true;
}

void tri_cpu_attend(tri_backend *backend, tri_activations *result, tri_activations *q,
                    size_t layer) {
    tri_cpu_backend *cpu = tri_cpu_of(backend);
    if (cpu->tokens == 0) return;
    const double start = tri_now();
    tri_attention *a = cpu->attention;
    a->cpu = cpu;
    a->queries = q->values;
    a->result = result->values;
    a->layer = layer;
    if (!run_tasks(a)) {
        (void)TRI_NO_MEMORY(&cpu->failure, "attention");
        tri_cpu_give_up(cpu);
    }
    cpu->setup.profile->seconds[TRI_STAGE_ATTENTION] += tri_now() - start;
    cpu->setup.profile->bytes[TRI_STAGE_ATTENTION] += bytes_read(a);
}
