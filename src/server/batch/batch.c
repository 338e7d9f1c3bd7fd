#include "server/batch/batch.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <xxhash.h>

#include "base/memory.h"
#include "model/model.h"
#include "server/routes.h"
#include "server/scheduler.h"
#include "text/tokenizer/tokenizer.h"

enum {
    WORKERS_PER_SLOT = 2, // so that a free slot finds the next request already encoded
    WINDOW = 4096         // results that may wait for an earlier one
};

struct tri_batch {
    tri_service service;
    tri_scheduler *scheduler;
    uint32_t slots;
    uint64_t settings;
    tri_thread **workers;
    size_t worker_count;
    tri_event *wakeup; // the next result is ready

    tri_mutex *mutex;    // guards the rest
    tri_condition *room; // the window has a free place
    tri_batch_lines unread;
    tri_batch_counts counts;
    // A ring, by the request's index. A result's `request_line` is 0 until it is ready.
    tri_batch_result window[WINDOW];
    bool stopping;
};

// ---- What the replies depend on, besides their requests ----

static void describe_text(tri_buffer *out, const char *text) {
    tri_buffer_printf(out, "%zu:%s ", text ? strlen(text) + 1 : 0, text ? text : "");
}

static void describe_defaults(tri_buffer *out, const tritium_generation_options *o, bool seeded) {
    const float reals[] = {
        o->repeat_penalty, o->frequency_penalty, o->presence_penalty, o->temperature, o->top_p,
        o->min_p};
    const uint64_t integers[] = {o->max_tokens, o->repeat_window, o->presence_window,
                                 o->top_k,      o->think_budget,  o->ignore_eos,
                                 o->stop_count, seeded,           seeded ? o->seed : 0};
    tri_buffer_append(out, reals, sizeof reals);
    tri_buffer_append(out, integers, sizeof integers);
    for (size_t i = 0; i < o->stop_count; i++) describe_text(out, o->stop[i]);
    describe_text(out, o->json_schema);
}

// Threads, slots and the like are left out, so they may differ when a job is resumed.
static tritium_status hash_settings(const tri_served_model *model, uint64_t *hash,
                                    tritium_error *error) {
    tri_buffer text = {0};
    const tri_span tokenizer = tri_tokenizer_blob(model->tokenizer);
    tri_buffer_printf(&text, "%016" PRIx64, (uint64_t)XXH3_64bits(tokenizer.data, tokenizer.size));
    describe_text(&text, model->engine.numerics);
    describe_text(&text, model->engine.kv);
    describe_text(&text, model->template ? model->template->template_name : NULL);
    describe_text(&text, model->template ? model->template->template_source : NULL);
    describe_text(&text, model->think);
    describe_defaults(&text, &model->defaults.completion, model->seeded);
    describe_defaults(&text, &model->defaults.thinking, model->seeded);
    describe_defaults(&text, &model->defaults.not_thinking, model->seeded);
    const bool failed = text.failed;
    *hash = XXH3_64bits_withSeed(text.data, text.size, tri_trit_fingerprint(&model->weights->file));
    tri_buffer_free(&text);
    return failed ? TRI_NO_MEMORY(error, "the batch") : TRITIUM_OK;
}

// ---- The workers ----

static bool serve(tri_batch *batch, tri_batch_request *request, tri_exchange *exchange,
                  tri_fault *fault) {
    exchange->path = request->url;
    exchange->body = request->body;
    request->body = (tri_buffer){0};
    return tri_route_at(request->url)->serve(&batch->service, exchange, fault) &&
           (!exchange->output.failed || TRI_DENY_NO_MEMORY(fault));
}

static bool read_request(tri_batch *batch, const tri_batch_line *line, tri_batch_request *request,
                         tri_fault *fault) {
    tri_mutex *lock = tri_service_parse_lock(&batch->service, line->text.size);
    if (lock) tri_mutex_lock(lock);
    const bool good = tri_batch_read_request(line, request, fault);
    if (lock) tri_mutex_unlock(lock);
    return good;
}

static tri_batch_result answer(tri_batch *batch, const tri_batch_line *line) {
    tri_exchange exchange = tri_exchange_start(NULL, "POST", NULL, &batch->service.replies);
    tri_batch_request request;
    tri_fault fault;
    tri_batch_outcome outcome = {.was_request = read_request(batch, line, &request, &fault)};
    if (!outcome.was_request || !serve(batch, &request, &exchange, &fault)) outcome.fault = &fault;
    outcome.custom_id = request.custom_id;
    outcome.body = tri_buffer_span(&exchange.output);

    tri_batch_result result = {.request_line = line->number};
    tri_batch_write_result(batch->settings, line, &outcome, &result.line);
    if (outcome.fault) result.failure = tri_copy_string(fault.message, strlen(fault.message));
    if (outcome.fault && !result.failure) result.line.failed = true;
    tri_exchange_free(&exchange);
    tri_batch_request_free(&request);
    return result;
}

// Under the lock.
static bool claim_line(tri_batch *batch, tri_batch_line *line) {
    while (!batch->stopping && batch->unread.taken == batch->counts.taken + WINDOW)
        tri_condition_wait(batch->room, batch->mutex, INFINITY);
    return !batch->stopping && tri_batch_next_line(&batch->unread, line);
}

static void work(void *context) {
    tri_batch *batch = context;
    tri_mutex_lock(batch->mutex);
    for (tri_batch_line line; claim_line(batch, &line);) {
        tri_mutex_unlock(batch->mutex);
        const tri_batch_result result = answer(batch, &line);
        tri_mutex_lock(batch->mutex);
        batch->window[line.index % WINDOW] = result;
        batch->counts.finished++;
        if (line.index == batch->counts.taken) tri_event_raise(batch->wakeup);
    }
    tri_mutex_unlock(batch->mutex);
}

// ---- The job ----

// Each slot has a recurrent state of its own, which in a large model is over 100 MB.
static uint32_t default_slots(const tri_served_model *model) {
    enum { MAX_SLOTS = 32, MIN_SLOTS = 8, STATE_BYTES = 1 << 30 };
    const tri_config *config = &model->weights->config;
    const size_t each =
        tri_layers_with(config, TRI_DELTA_NET) * tri_layer_state_bytes(&config->delta);
    return each ? (uint32_t)tri_max(MIN_SLOTS, tri_min(STATE_BYTES / each, MAX_SLOTS)) : MAX_SLOTS;
}

tritium_status tri_batch_open(const tri_batch_options *options, tri_batch **batch,
                              tritium_error *error) {
    tri_batch *made = *batch = tri_alloc(1, sizeof **batch);
    if (!made) return TRI_NO_MEMORY(error, "the batch");
    made->unread.rest = options->requests;
    tri_batch_lines all = made->unread;
    for (tri_batch_line line; tri_batch_next_line(&all, &line);) made->counts.requests++;
    made->wakeup = tri_event_create();
    made->mutex = tri_mutex_create();
    made->room = tri_condition_create();
    if (!made->wakeup || !made->mutex || !made->room) return TRI_NO_MEMORY(error, "the batch");

    // No limits are needed: the workers bound the queue's length, and the window bounds the number
    // of replies in memory.
    const tri_server_options server = {.models = options->model,
                                       .model_count = 1,
                                       .queue = UINT32_MAX,
                                       .reply_bytes = SIZE_MAX,
                                       .notice = options->notice};
    TRI_TRY(tri_service_init(&made->service, &server, error));
    const tri_served_model *model = tri_models_list(made->service.models, 0).loaded;
    made->slots = options->slots ? options->slots : default_slots(model);
    return hash_settings(model, &made->settings, error);
}

tritium_status tri_batch_resume(tri_batch *batch, tri_span results, size_t *kept,
                                tritium_error *error) {
    tri_batch_kept found;
    TRI_TRY(tri_batch_skip_answered(batch->settings, results, &batch->unread, &found, error));
    batch->counts.finished = batch->counts.taken = batch->unread.taken;
    batch->counts.failed = found.failed;
    *kept = found.bytes;
    return TRITIUM_OK;
}

tritium_status tri_batch_start(tri_batch *batch, tritium_error *error) {
    tri_service *service = &batch->service;
    const size_t workers = tri_min((size_t)WORKERS_PER_SLOT * batch->slots,
                                   batch->counts.requests - batch->counts.taken);
    batch->workers = tri_alloc(workers, sizeof(tri_thread *));
    if (!batch->workers) return TRI_NO_MEMORY(error, "the batch");
    TRI_TRY(tri_scheduler_start(service->models, batch->slots, TRI_FOR_THROUGHPUT, service->queue,
                                &service->metrics, &batch->scheduler, error));
    for (; batch->worker_count < workers; batch->worker_count++)
        TRI_TRY(tri_thread_start(work, batch, &batch->workers[batch->worker_count], error));
    return TRITIUM_OK;
}

static bool take_if_ready(tri_batch *batch, tri_batch_result *result) {
    tri_mutex_lock(batch->mutex);
    tri_batch_result *next = &batch->window[batch->counts.taken % WINDOW];
    const bool ready = next->request_line > 0;
    if (ready) {
        *result = *next;
        *next = (tri_batch_result){0};
        batch->counts.taken++;
        batch->counts.failed += result->failure != NULL;
        tri_condition_wake_all(batch->room);
    }
    tri_mutex_unlock(batch->mutex);
    return ready;
}

bool tri_batch_take(tri_batch *batch, double seconds, tri_batch_result *result) {
    return take_if_ready(batch, result) ||
           (tri_event_wait(batch->wakeup, seconds) && take_if_ready(batch, result));
}

void tri_batch_result_free(tri_batch_result *result) {
    tri_buffer_free(&result->line);
    free(result->failure);
}

tritium_status tri_batch_check_files(tri_batch *batch, tritium_error *error) {
    return tri_models_check_files(batch->service.models, error);
}

tri_batch_counts tri_batch_count(tri_batch *batch) {
    tri_mutex_lock(batch->mutex);
    tri_batch_counts counts = batch->counts;
    tri_mutex_unlock(batch->mutex);
    tri_metrics *metrics = &batch->service.metrics;
    counts.prompt_tokens = (uint64_t)atomic_load(&metrics->values[TRI_PROMPT_TOKENS]);
    counts.cached_tokens = (uint64_t)atomic_load(&metrics->values[TRI_CACHED_TOKENS]);
    counts.reply_tokens = (uint64_t)atomic_load(&metrics->values[TRI_REPLY_TOKENS]);
    return counts;
}

void tri_batch_close(tri_batch *batch) {
    if (!batch) return;
    if (batch->worker_count) {
        tri_mutex_lock(batch->mutex);
        batch->stopping = true;
        tri_condition_wake_all(batch->room);
        tri_mutex_unlock(batch->mutex);
    }
    tri_scheduler_stop(batch->scheduler); // which fails the requests that the workers wait for
    for (size_t i = 0; i < batch->worker_count; i++) tri_thread_join(batch->workers[i]);
    for (size_t i = 0; i < WINDOW; i++) tri_batch_result_free(&batch->window[i]);
    free((void *)batch->workers);
    tri_service_free(&batch->service);
    tri_condition_destroy(batch->room);
    tri_mutex_destroy(batch->mutex);
    tri_event_destroy(batch->wakeup);
    free(batch);
}
