// The kernels attend to one span at a time. A prompt has tokens enough to keep the threads busy, so
// a task walks all the spans of its tokens. Decoding has not, so each span is a task of its own and
// the parts are joined afterwards. Either way they are joined in the same order.
#include "model/attention.h"

#include <math.h>
#include <stdlib.h>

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
    size_t group, stride; // query heads for each KV head; floats for each in `mixed`
    size_t part_capacity; // in pairs of a token and a span
    partial partials;     // [threads][RUN_TOKENS + 1], or when split [KV heads][parts]
    run *runs;
    size_t run_count;
    size_t *first_part; // [tokens + 1]
};

tri_attention *tri_attention_create(const tritium_engine *engine) {
    const tri_config *config = engine->config;
    tri_attention *a = tri_alloc(1, sizeof *a);
    if (!a) return NULL;
    a->group = config->heads / config->kv_heads;
    a->stride = tri_value_stride(config->head_dim);
    a->part_capacity = 8 * tri_ceil_div(engine->context_length, TRI_SPAN);

    const size_t partials = tri_max(tri_pool_threads(engine->pool) * (RUN_TOKENS + 1),
                                    config->kv_heads * a->part_capacity);
    a->partials.softmax = tri_alloc(partials, a->group * sizeof(tri_softmax));
    a->partials.mixed = tri_alloc_aligned(partials, a->group * a->stride * sizeof(float));
    a->runs = tri_alloc(tri_max(engine->batch, a->part_capacity), sizeof *a->runs);
    a->first_part = tri_alloc(engine->batch + 1, sizeof *a->first_part);
    if (a->partials.softmax && a->partials.mixed && a->runs && a->first_part) return a;
    tri_attention_destroy(a);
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

static size_t spans_of(const tri_workspace *w, size_t token) {
    return w->places[token].position / TRI_SPAN + 1;
}

static tri_kv_span stored(const tri_workspace *w, size_t token, size_t span, size_t head) {
    return tri_kv_cache_span(w->places[token].cache, span, w->layer, head);
}

static size_t head_offset(const tri_config *config, size_t token, size_t head) {
    return (token * config->kv_heads + head) * (config->heads / config->kv_heads) *
           config->head_dim;
}

// ---- The mathematics ----

static void attend_to_span(const tritium_engine *engine, size_t token, size_t head, size_t span,
                           const void *upcoming, partial result) {
    const tri_workspace *w = engine->workspace;
    const tri_kv_span source = stored(w, token, span, head);
    engine->kernels->attend(&(tri_attention_task){
        .queries = w->queries + head_offset(engine->config, token, head),
        .query_count = w->attention->group,
        .dim = engine->config->head_dim,
        .keys = source.keys,
        .values = source.values,
        .type = engine->kv_type,
        .count = tri_min(w->places[token].position + 1 - span * TRI_SPAN, TRI_SPAN),
        .scale = 1 / sqrtf((float)engine->config->head_dim),
        .upcoming = upcoming,
        .softmax = result.softmax,
        .mixed = result.mixed,
    });
}

static void join(const tritium_engine *engine, partial total, partial part) {
    const tri_attention *a = engine->workspace->attention;
    for (size_t q = 0; q < a->group; q++) {
        const tri_softmax old = total.softmax[q];
        const tri_softmax added = part.softmax[q];
        // The side with the higher peak has the weight exp32(0), which is 1.
        const bool rises = added.peak > old.peak;
        const float old_weight = rises ? tri_exp_f32(old.peak - added.peak) : 1;
        const float added_weight = rises ? 1 : tri_exp_f32(added.peak - old.peak);
        total.softmax[q] = (tri_softmax){rises ? added.peak : old.peak,
                                         fmaf(added.mass, added_weight, old.mass * old_weight)};
        engine->kernels->row->blend(total.mixed + q * a->stride, old_weight,
                                    part.mixed + q * a->stride, added_weight, a->stride);
    }
}

static void finish(const tritium_engine *engine, size_t token, size_t head, partial total) {
    const tri_attention *a = engine->workspace->attention;
    const size_t dim = engine->config->head_dim;
    float *out = engine->workspace->attended + head_offset(engine->config, token, head);
    for (size_t q = 0; q < a->group; q++)
        engine->kernels->row->normalise(total.mixed + q * a->stride, 1 / total.softmax[q].mass,
                                        NULL, dim, out + q * dim);
}

// ---- The tasks: one for each KV head and run ----

// The keys that the same thread will most likely read after this span.
static const void *upcoming_keys(const tritium_engine *engine, size_t item, size_t span) {
    const tri_workspace *w = engine->workspace;
    const tri_attention *a = w->attention;
    const run *r = &a->runs[item % a->run_count];
    if (span + 1 < r->first_span + r->spans) {
        span++;
    } else if (item + 1 < a->run_count * engine->config->kv_heads) {
        r = &a->runs[++item % a->run_count];
        span = r->first_span;
    }
    return stored(w, r->first_token + r->tokens - 1, span, item / a->run_count).keys;
}

static void attend_whole(void *context, size_t item, size_t worker) {
    const tritium_engine *engine = context;
    const tri_attention *a = engine->workspace->attention;
    const run *r = &a->runs[item % a->run_count];
    const size_t head = item / a->run_count;
    const size_t totals = worker * (RUN_TOKENS + 1);
    const partial part = partial_at(a, totals + RUN_TOKENS);

    for (size_t span = 0; span < r->spans; span++)
        for (size_t i = 0; i < r->tokens; i++) {
            const partial total = partial_at(a, totals + i);
            attend_to_span(engine, r->first_token + i, head, span,
                           i == 0 ? upcoming_keys(engine, item, span) : NULL,
                           span == 0 ? total : part);
            if (span > 0) join(engine, total, part);
        }
    for (size_t i = 0; i < r->tokens; i++)
        finish(engine, r->first_token + i, head, partial_at(a, totals + i));
}

static partial part_of(const tri_attention *a, size_t token, size_t head, size_t span) {
    return partial_at(a, head * a->part_capacity + a->first_part[token] + span);
}

static void attend_part(void *context, size_t item, size_t worker) {
    (void)worker;
    const tritium_engine *engine = context;
    const tri_attention *a = engine->workspace->attention;
    const run *r = &a->runs[item % a->run_count];
    const size_t head = item / a->run_count;
    for (size_t i = 0; i < r->tokens; i++)
        attend_to_span(engine, r->first_token + i, head, r->first_span,
                       i == 0 ? upcoming_keys(engine, item, r->first_span) : NULL,
                       part_of(a, r->first_token + i, head, r->first_span));
}

static void join_parts(void *context, size_t item, size_t worker) {
    (void)worker;
    const tritium_engine *engine = context;
    const tri_workspace *w = engine->workspace;
    const size_t head = item / w->tokens;
    const size_t token = item % w->tokens;
    const partial total = part_of(w->attention, token, head, 0);
    for (size_t span = 1; span < spans_of(w, token); span++)
        join(engine, total, part_of(w->attention, token, head, span));
    finish(engine, token, head, total);
}

// ---- The plan ----

// Lists the runs, whose tokens all end in one span, and returns the count of parts.
static size_t list_runs(const tri_workspace *w, bool split) {
    tri_attention *a = w->attention;
    a->run_count = 0;
    for (size_t first = 0, end = 0; first < w->tokens; first = end) {
        const size_t spans = spans_of(w, first);
        for (; end < tri_min(w->tokens, first + RUN_TOKENS); end++) {
            if (w->places[end].cache != w->places[first].cache || spans_of(w, end) != spans) break;
            a->first_part[end + 1] = a->first_part[end] + spans;
        }
        const size_t step = split ? 1 : spans;
        for (size_t span = 0; span < spans; span += step)
            a->runs[a->run_count++] = (run){first, end - first, span, step};
    }
    return a->first_part[w->tokens];
}

static uint64_t bytes_read(const tritium_engine *engine) {
    const tri_workspace *w = engine->workspace;
    uint64_t positions = 0;
    for (size_t t = 0; t < w->tokens; t++)
        if (t + 1 == w->tokens || w->places[t + 1].cache != w->places[t].cache)
            positions += w->places[t].position + 1;
    return positions * 2 * engine->config->kv_heads * engine->config->head_dim *
           tri_float_size(engine->kv_type);
}

void tri_attend(tritium_engine *engine) {
    const double start = tri_now();
    const tri_workspace *w = engine->workspace;
    const tri_attention *a = w->attention;
    const size_t heads = engine->config->kv_heads;
    const size_t threads = tri_pool_threads(engine->pool);

    const size_t parts = list_runs(w, false);
    const bool too_few_tasks = threads > 1 && heads * a->run_count < TASKS_PER_THREAD * threads;
    if (too_few_tasks && parts > w->tokens && parts <= a->part_capacity) {
        list_runs(w, true);
        tri_pool_run(engine->pool, heads * a->run_count, attend_part, engine);
        tri_pool_run(engine->pool, heads * w->tokens, join_parts, engine);
    } else {
        tri_pool_share(engine->pool, heads * a->run_count, attend_whole, engine);
    }
    engine->profile.seconds[TRI_STAGE_ATTENTION] += tri_now() - start;
    engine->profile.bytes[TRI_STAGE_ATTENTION] += bytes_read(engine);
}
