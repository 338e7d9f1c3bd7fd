#include "server/scheduler.h"

#include <stdlib.h>

#include "base/memory.h"
#include "base/size.h"
#include "generate/generation.h"
#include "os/thread.h"
#include "server/cache.h"

// Reading ahead starts after a lull and goes in short passes, so that it delays no request much.
static const double LULL_SECONDS = 0.1;
enum { ANTICIPATION_PASS = 32, REST_SECONDS = 60 };

// Slot i writes on the cache's entry i.
typedef struct slot {
    tritium_generation *generation; // NULL while it is free
    tri_task task;
} slot;

struct tri_scheduler {
    tritium_engine *engine;
    tri_queue *queue;
    tri_metrics *metrics;
    tri_cache cache;
    slot *slots;
    tritium_generation **batch;
    size_t busy;
    tri_thread *thread;
    atomic_bool stopping;
};

static void run_job(tri_scheduler *scheduler, const tri_task *task) {
    const tri_job *job = &task->request->job;
    tritium_error error;
    tritium_generation_report report = {.finish = TRITIUM_FINISH_STOP, .error = &error};
    for (bool done = false;
         !done && report.finish != TRITIUM_FINISH_ERROR && tri_task_is_wanted(task);)
        if (job->step(job->context, scheduler->engine, &done, &error) != TRITIUM_OK)
            report.finish = TRITIUM_FINISH_ERROR;
    tri_task_end(task, &report, NULL);
}

static void start_task(tri_scheduler *scheduler, const tri_task *task) {
    if (task->request->job.step) {
        run_job(scheduler, task);
        return;
    }
    const tri_prompt *prompt = tri_request_prompt(task->request, task->choice);
    tritium_generation_options options = task->request->options;
    options.seed += task->choice % task->request->n;

    size_t index;
    tritium_error error;
    tritium_generation *generation;
    tri_cache_entry *entries = scheduler->cache.entries;
    if (tri_cache_prepare(&scheduler->cache, prompt, &index, &error) != TRITIUM_OK ||
        tritium_generation_start(entries[index].sequence, prompt->tokens, prompt->count, &options,
                                 &generation, &error) != TRITIUM_OK) {
        tri_task_end(task,
                     &(tritium_generation_report){.finish = TRITIUM_FINISH_ERROR, .error = &error},
                     NULL);
        return;
    }
    entries[index].taken = true;
    entries[index].prompt_count = prompt->count;
    scheduler->slots[index] = (slot){.generation = generation, .task = *task};
    scheduler->busy++;
    tri_metrics_add(scheduler->metrics, TRI_BUSY_SLOTS, 1);
    tritium_generation_report report = TRITIUM_INIT(tritium_generation_report);
    tritium_generation_describe(generation, &report);
    tri_task_begin(task, report.unenforced);
}

static void count_work(tri_metrics *metrics, const tritium_generation_report *report) {
    tri_metrics_add(metrics, TRI_PROMPT_TOKENS, (int64_t)report->prompt_tokens);
    tri_metrics_add(metrics, TRI_CACHED_TOKENS, (int64_t)report->cached_tokens);
    tri_metrics_add(metrics, TRI_DRAFTED_TOKENS, (int64_t)report->drafted);
    tri_metrics_add(metrics, TRI_ACCEPTED_TOKENS, (int64_t)report->accepted);
    tri_metrics_add(metrics, TRI_BUSY_SLOTS, -1);
}

// Hands over what a slot has written, and frees it if it has finished or its client has left.
static void collect(tri_scheduler *scheduler, size_t index) {
    slot *at = &scheduler->slots[index];
    for (const tritium_piece *piece; (piece = tritium_generation_read(at->generation));) {
        tri_metrics_add(scheduler->metrics, TRI_REPLY_TOKENS, !piece->in_prompt);
        tri_task_deliver(&at->task, piece);
    }
    tritium_generation_report report = TRITIUM_INIT(tritium_generation_report);
    tritium_generation_describe(at->generation, &report);
    const bool finished = report.finish != TRITIUM_RUNNING;
    if (!finished && tri_task_is_wanted(&at->task)) return;

    count_work(scheduler->metrics, &report);
    const tritium_generation_options *options = &at->task.request->options;
    const size_t stop = tri_text_stream_matched(at->generation->answer_stream);
    tri_task_end(&at->task, finished ? &report : NULL,
                 stop < options->stop_count ? options->stop[stop] : NULL);
    tritium_generation_destroy(at->generation);
    at->generation = NULL;
    scheduler->cache.entries[index].taken = false;
    scheduler->busy--;
}

static void step(tri_scheduler *scheduler) {
    size_t count = 0;
    for (size_t i = 0; i < scheduler->cache.count; i++)
        if (scheduler->slots[i].generation)
            scheduler->batch[count++] = scheduler->slots[i].generation;
    (void)tritium_step(scheduler->batch, count, NULL); // each failure is in its generation's report
    tri_metrics_add(scheduler->metrics, TRI_STEPS, 1);
    for (size_t i = 0; i < scheduler->cache.count; i++)
        if (scheduler->slots[i].generation) collect(scheduler, i);
}

// A failure here loses only a head start: the request that needs these tokens will report it.
static void read_ahead(tri_scheduler *scheduler, const tri_prompt *prompt) {
    tritium_sequence *sequence = tri_cache_resume(&scheduler->cache, prompt);
    if (!sequence) return;
    size_t held;
    tritium_sequence_tokens(sequence, &held);
    while (held < prompt->count && tri_queue_is_empty(scheduler->queue) &&
           !atomic_load(&scheduler->stopping)) {
        const size_t count = tri_min(prompt->count - held, ANTICIPATION_PASS);
        if (tritium_sequence_append(sequence, prompt->tokens + held, count, NULL, 0, NULL)) return;
        tri_metrics_add(scheduler->metrics, TRI_ANTICIPATED_TOKENS, (int64_t)count);
        held += count;
    }
}

static void idle(tri_scheduler *scheduler) {
    if (tri_queue_wait(scheduler->queue, LULL_SECONDS)) return;
    tri_prompt prompt;
    while (tri_queue_is_empty(scheduler->queue) &&
           tri_queue_take_anticipated(scheduler->queue, &prompt)) {
        read_ahead(scheduler, &prompt);
        free(prompt.tokens);
    }
    tri_queue_wait(scheduler->queue, REST_SECONDS);
}

static void run(void *context) {
    tri_scheduler *scheduler = context;
    while (scheduler->busy || !atomic_load(&scheduler->stopping)) {
        tri_task task;
        while (scheduler->busy < scheduler->cache.count && tri_queue_claim(scheduler->queue, &task))
            start_task(scheduler, &task);
        if (scheduler->busy)
            step(scheduler);
        else
            idle(scheduler);
    }
}

tritium_status tri_scheduler_start(tritium_engine *engine, size_t slots, tri_queue *queue,
                                   tri_metrics *metrics, tri_scheduler **scheduler,
                                   tritium_error *error) {
    tri_scheduler *made = tri_alloc(1, sizeof *made);
    if (!made) return TRI_NO_MEMORY(error, "the scheduler");
    made->engine = engine;
    made->queue = queue;
    made->metrics = metrics;
    made->slots = tri_alloc(slots, sizeof *made->slots);
    made->batch = tri_alloc(slots, sizeof(tritium_generation *));
    tritium_status status = tri_cache_init(&made->cache, engine, slots, error);
    if (!made->slots || !made->batch) status = TRI_NO_MEMORY(error, "the server's slots");
    if (status == TRITIUM_OK) status = tri_thread_start(run, made, &made->thread, error);
    if (status != TRITIUM_OK) {
        tri_scheduler_stop(made);
        return status;
    }
    tri_metrics_add(metrics, TRI_SLOTS, (int64_t)slots);
    *scheduler = made;
    return TRITIUM_OK;
}

void tri_scheduler_stop(tri_scheduler *scheduler) {
    if (!scheduler) return;
    atomic_store(&scheduler->stopping, true);
    tri_queue_close(scheduler->queue, true);
    tri_thread_join(scheduler->thread);
    tri_cache_free(&scheduler->cache);
    free(scheduler->batch);
    free(scheduler->slots);
    free(scheduler);
}
