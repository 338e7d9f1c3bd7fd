#include "server/runner.h"

#include <stdlib.h>

#include "base/memory.h"
#include "generate/generation.h"
#include "os/clock.h"
#include "server/cache.h"

enum {
    NEXT_TURN_CHUNK = 32,  // tokens in a pass; few, so that a new request waits little
    MIN_SHARED_PREFIX = 16 // a shorter one is not worth waiting for
};

// Slot i uses the cache's entry i.
typedef struct slot {
    tritium_generation *generation; // NULL while it is free
    tri_task task;
    double charged;     // the part of `grammar_seconds` already charged
    bool costly;        // its last token's mask was costly
    uint64_t last_pass; // the last that it was in, while costly
} slot;

struct tri_runner {
    tritium_engine *engine;
    tri_scheduling policy;
    tri_metrics *metrics;
    tri_cache cache;
    slot *slots;
    slot **by_age; // the busy ones, the oldest first
    tritium_generation **batch;
    size_t busy;
    size_t usable; // fewer than all the slots while the caches' budget is tight
    uint64_t passes;
};

// ---- Creating a runner ----

// A default that the library refuses, such as a bad schema, would otherwise fail every request.
static tritium_status check_defaults(tri_runner *runner, const tritium_generation_options *defaults,
                                     tritium_error *error) {
    if (!defaults->json_schema && !defaults->stop_count &&
        defaults->think_budget == TRITIUM_UNLIMITED)
        return TRITIUM_OK;
    const tritium_token any = 0;
    tritium_generation *generation;
    TRI_TRY(tritium_generation_start(runner->cache.entries->sequence, &any, 1, defaults,
                                     &generation, error));
    tritium_generation_destroy(generation);
    return TRITIUM_OK;
}

static tritium_status set_up(tri_runner *runner, const tri_served_model *model,
                             const tri_runner *threads_from, tritium_error *error) {
    runner->slots = tri_alloc(runner->usable, sizeof *runner->slots);
    runner->by_age = tri_alloc(runner->usable, sizeof(slot *));
    runner->batch = tri_alloc(runner->usable, sizeof(tritium_generation *));
    if (!runner->slots || !runner->by_age || !runner->batch)
        return TRI_NO_MEMORY(error, "the server's slots");
    tritium_engine_options options = model->engine;
    options.threads_from = threads_from ? threads_from->engine : NULL;
    TRI_TRY(tritium_engine_create(model->weights, &options, &runner->engine, error));
    TRI_TRY(tri_cache_init(&runner->cache, runner->engine, runner->usable, error));
    if (model->embeds) return TRITIUM_OK;
    TRI_TRY(check_defaults(runner, &model->defaults.thinking, error));
    return tri_cache_restore(&runner->cache, model->prompt_store, error);
}

tritium_status tri_runner_create(const tri_served_model *model, const tri_runner *threads_from,
                                 size_t slots, tri_scheduling policy, tri_metrics *metrics,
                                 tri_runner **runner, tritium_error *error) {
    tri_runner *made = tri_alloc(1, sizeof *made);
    if (!made) return TRI_NO_MEMORY(error, "the server's slots");
    *made = (tri_runner){.policy = policy, .metrics = metrics, .usable = slots};
    const tritium_status status = set_up(made, model, threads_from, error);
    if (status != TRITIUM_OK) {
        tri_runner_destroy(made);
        return status;
    }
    tri_metrics_add(metrics, TRI_SLOTS, (int64_t)slots);
    *runner = made;
    return TRITIUM_OK;
}

void tri_runner_destroy(tri_runner *runner) {
    if (!runner) return;
    tri_cache_free(&runner->cache);
    tritium_engine_destroy(runner->engine);
    free((void *)runner->batch);
    free((void *)runner->by_age);
    free(runner->slots);
    free(runner);
}

tritium_engine *tri_runner_engine(const tri_runner *runner) {
    return runner->engine;
}

// ---- Slots ----

static void free_slot(tri_runner *runner, size_t index) {
    tritium_generation_destroy(runner->slots[index].generation);
    runner->slots[index].generation = NULL;
    runner->cache.entries[index].taken = false;
    size_t kept = 0;
    for (size_t i = 0; i < runner->busy; i++)
        if (runner->by_age[i]->generation) runner->by_age[kept++] = runner->by_age[i];
    runner->busy = kept;
}

static void preempt(tri_runner *runner, size_t index) {
    tri_metrics_add(runner->metrics, TRI_PREEMPTED_REPLIES, 1);
    tri_metrics_add(runner->metrics, TRI_BUSY_SLOTS, -1);
    tri_task_requeue(&runner->slots[index].task);
    free_slot(runner, index);
}

// The newest reply of the request that holds the most slots, if that is more than one; otherwise
// SIZE_MAX. A request's oldest reply is thus never preempted for another request.
static size_t choose_to_preempt(const tri_runner *runner) {
    const tri_cache_entry *entries = runner->cache.entries;
    size_t chosen = SIZE_MAX;
    size_t most = 1;
    for (size_t i = 0; i < runner->cache.count; i++) {
        const size_t held = runner->slots[i].generation ? tri_task_held(&runner->slots[i].task) : 0;
        const bool newer = chosen != SIZE_MAX && entries[i].last_used > entries[chosen].last_used;
        if (held < most || (held == most && !newer)) continue;
        chosen = i;
        most = held;
    }
    return chosen;
}

bool tri_runner_has_room(const tri_runner *runner, size_t held) {
    return runner->busy < runner->usable || (!held && choose_to_preempt(runner) != SIZE_MAX);
}

// The request waits until the other's whole prompt is prefilled, which costs no throughput, since
// prefill keeps the batch full. With recurrent state the prefix is prefilled twice, since only the
// second prompt shows where a snapshot belongs.
bool tri_runner_is_prefilling_prefix(const tri_runner *runner, const tri_request *request) {
    if (runner->policy == TRI_FOR_LATENCY || request->job.step || request->options.prompt_logprobs)
        return false;
    const size_t least =
        tri_is_recurrent(runner->engine) ? TRI_LEAST_SNAPSHOT_SAVING : MIN_SHARED_PREFIX;
    const tri_prompt *prompt = request->prompts;
    for (size_t i = 0; i < runner->cache.count; i++) {
        const tritium_generation *other = runner->slots[i].generation;
        if (other && other->computed < other->prompt_length &&
            tri_common_prefix(other->tokens, other->prompt_length, prompt->tokens, prompt->count) >=
                other->cached + least)
            return true;
    }
    return false;
}

void tri_runner_start(tri_runner *runner, const tri_task *task, const tri_fair_clock *clock) {
    if (runner->busy >= runner->usable) preempt(runner, choose_to_preempt(runner));
    const tri_prompt *prompt = tri_request_prompt(task->request, task->choice);
    tritium_generation_options options = task->request->options;
    options.seed += task->choice % task->request->n;

    size_t index;
    tritium_error error;
    tritium_generation *generation;
    tri_cache_entry *entries = runner->cache.entries;
    const double began = tri_now();
    if (tri_cache_prepare(&runner->cache, prompt, &index, &error) != TRITIUM_OK ||
        tritium_generation_start(entries[index].sequence, prompt->tokens, prompt->count, &options,
                                 &generation, &error) != TRITIUM_OK) {
        tri_task_fail(task, &error);
        return;
    }
    if (generation->grammar || generation->calls)
        tri_fair_charge(clock, task->account, tri_now() - began);
    generation->for_throughput = runner->policy == TRI_FOR_THROUGHPUT;
    generation->skips_end_snapshot = generation->for_throughput && task->request->n == 1 &&
                                     prompt->count < generation->cached + TRI_LEAST_SNAPSHOT_SAVING;
    entries[index].taken = true;
    entries[index].prompt_count = prompt->count;
    runner->slots[index] = (slot){.generation = generation, .task = *task};
    runner->by_age[runner->busy++] = &runner->slots[index];
    tri_metrics_add(runner->metrics, TRI_BUSY_SLOTS, 1);

    tritium_generation_report report = TRITIUM_INIT(tritium_generation_report);
    tritium_generation_describe(generation, &report);
    tri_task_begin(task, report.unenforced);
}

// ---- Passes ----

static void count_work(tri_metrics *metrics, const tritium_generation_report *report) {
    tri_metrics_add(metrics, TRI_PROMPT_TOKENS, (int64_t)report->prompt_tokens);
    tri_metrics_add(metrics, TRI_CACHED_TOKENS, (int64_t)report->cached_tokens);
    tri_metrics_add(metrics, TRI_DRAFTED_TOKENS, (int64_t)report->drafted);
    tri_metrics_add(metrics, TRI_ACCEPTED_TOKENS, (int64_t)report->accepted);
    tri_metrics_add(metrics, TRI_BUSY_SLOTS, -1);
}

static const char *matched_stop(const slot *at) {
    const tritium_generation_options *options = &at->task.request->options;
    const size_t index = tri_text_stream_matched(at->generation->answer_stream);
    return index < options->stop_count ? options->stop[index] : NULL;
}

// Delivers a slot's new tokens, and frees the slot if it has finished or its client has left. A
// reply that ran out of memory while others were running is preempted, and does not fail.
static void collect(tri_runner *runner, size_t index, bool others_running) {
    slot *at = &runner->slots[index];
    for (const tritium_piece *piece; (piece = tritium_generation_read(at->generation));)
        if (tri_task_deliver(&at->task, piece))
            tri_metrics_add(runner->metrics, TRI_REPLY_TOKENS, !piece->in_prompt);
    tritium_generation_report report = TRITIUM_INIT(tritium_generation_report);
    tritium_generation_describe(at->generation, &report);
    const bool finished = report.finish != TRITIUM_RUNNING;
    if (!finished && tri_task_is_wanted(&at->task)) return;

    if (others_running && report.error && report.error->status == TRITIUM_OUT_OF_MEMORY) {
        preempt(runner, index);
        runner->usable = tri_max(runner->busy, 1);
        return;
    }
    count_work(runner->metrics, &report);
    tri_task_end(&at->task, finished ? &report : NULL, matched_stop(at));
    free_slot(runner, index);
    runner->usable = tri_min(runner->usable + 1, runner->cache.count);
}

// Replies with costly masks gain little from batching, and a new request would wait for all their
// masks. So a batch has at most one of them, in rotation.
static size_t plan_batch(tri_runner *runner, tri_fair_clock *clock) {
    size_t count = 0;
    slot *costly = NULL;
    for (size_t i = 0; i < runner->busy; i++) {
        slot *at = runner->by_age[i];
        if (tri_fair_is_throttled(clock, at->task.account)) continue;
        if (!at->costly)
            runner->batch[count++] = at->generation;
        else if (!costly || at->last_pass < costly->last_pass)
            costly = at;
    }
    if (!costly) return count;
    costly->last_pass = ++runner->passes;
    runner->batch[count] = costly->generation;
    return count + 1;
}

// Charges each request for its masks. The remainder of the pass's `seconds` was shared.
static void charge_pass(tri_runner *runner, tri_fair_clock *clock, double seconds) {
    for (slot *at = runner->slots; at < runner->slots + runner->cache.count; at++) {
        if (!at->generation || at->generation->grammar_seconds == at->charged) continue;
        const double own = at->generation->grammar_seconds - at->charged;
        at->charged = at->generation->grammar_seconds;
        at->costly = tri_fair_is_costly(clock, own);
        tri_fair_charge(clock, at->task.account, own);
        seconds -= own;
    }
    tri_fair_count_pass(clock, seconds);
}

bool tri_runner_step(tri_runner *runner, tri_fair_clock *clock) {
    const size_t count = plan_batch(runner, clock);
    if (count) {
        const double began = tri_now();
        (void)tritium_step(runner->batch, count, NULL); // a failure is in its generation's report
        charge_pass(runner, clock, tri_now() - began);
        tri_metrics_add(runner->metrics, TRI_STEPS, 1);
    }
    const size_t busy = runner->busy;
    for (size_t i = 0; i < runner->cache.count; i++)
        if (runner->slots[i].generation) collect(runner, i, busy > 1);
    return count || runner->busy < busy;
}

// A failure is not reported: the request that needs these tokens will prefill them itself.
void tri_runner_prefill_next_turn(tri_runner *runner, const tri_prompt *prompt, tri_queue *queue) {
    tri_cache_entry *entry = tri_cache_find_chat(&runner->cache, prompt);
    if (!entry) return;
    entry->taken = true;
    size_t held;
    tritium_sequence_tokens(entry->sequence, &held);
    while (held < prompt->count && tri_queue_is_idle(queue)) {
        const size_t count = tri_min(prompt->count - held, NEXT_TURN_CHUNK);
        if (tritium_sequence_append(entry->sequence, prompt->tokens + held, count, NULL, 0, NULL))
            break;
        tri_metrics_add(runner->metrics, TRI_ANTICIPATED_TOKENS, (int64_t)count);
        held += count;
    }
    entry->taken = false;
}
