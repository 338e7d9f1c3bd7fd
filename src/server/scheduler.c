#include "server/scheduler.h"

#include <stdlib.h>

#include "base/memory.h"
#include "os/clock.h"
#include "os/thread.h"

static const double QUIET_SECONDS = 0.1; // of idleness, before next turns are prefilled
enum { SLEEP_SECONDS = 60 };

struct tri_scheduler {
    tri_queue *queue;
    tri_metrics *metrics;
    tri_scheduling policy;
    size_t slots;         // of each runner, and for jobs
    tri_runner **runners; // by the model's index; NULL before its first request
    size_t model_count;
    const tri_runner *first; // whose threads the others use
    tri_task *jobs;
    size_t job_count;
    tri_fair_clock clock;
    tri_thread *thread;
    atomic_bool stopping;
};

static tritium_status ensure_runner(tri_scheduler *scheduler, const tri_served_model *model,
                                    tritium_error *error) {
    tri_runner **runner = &scheduler->runners[model->index];
    if (*runner) return TRITIUM_OK;
    TRI_TRY(tri_runner_create(model, scheduler->first, scheduler->slots, scheduler->policy,
                              scheduler->metrics, runner, error));
    if (!scheduler->first) scheduler->first = *runner;
    return TRITIUM_OK;
}

static bool may_start(void *context, const tri_task *task) {
    tri_scheduler *scheduler = context;
    const tri_runner *runner = scheduler->runners[task->request->model->index];
    const bool room = task->request->job.step
                          ? scheduler->job_count < scheduler->slots
                          : !runner || tri_runner_has_room(runner, tri_task_held(task));
    return room && !tri_fair_is_throttled(&scheduler->clock, task->account) &&
           !(runner && tri_runner_is_prefilling_prefix(runner, task->request));
}

static void start_task(tri_scheduler *scheduler, const tri_task *task) {
    const tri_served_model *model = task->request->model;
    tritium_error error;
    if (ensure_runner(scheduler, model, &error) != TRITIUM_OK) {
        tri_error_prefix(&error, "cannot run %s", model->name);
        if (error.status != TRITIUM_OUT_OF_MEMORY)
            error.status = TRITIUM_IO_ERROR; // a 500: the request is not at fault
        tri_task_fail(task, &error);
    } else if (task->request->job.step) {
        scheduler->jobs[scheduler->job_count++] = *task;
        tri_task_begin(task, NULL);
    } else {
        tri_runner_start(scheduler->runners[model->index], task, &scheduler->clock);
    }
}

// Returns whether the job goes on.
static bool step_job(tri_scheduler *scheduler, const tri_task *task) {
    const tri_server_job *job = &task->request->job;
    if (!tri_task_is_wanted(task)) {
        job->abandon(job->context);
        tri_task_end(task, NULL, NULL);
        return false;
    }
    tritium_engine *engine = tri_runner_engine(scheduler->runners[task->request->model->index]);
    bool done = false;
    tritium_error error;
    const double began = tri_now();
    if (job->step(job->context, engine, &done, &error) != TRITIUM_OK) {
        tri_task_fail(task, &error);
        return false;
    }
    tri_fair_charge(&scheduler->clock, task->account, tri_now() - began);
    if (done) tri_task_end(task, &(tritium_generation_report){.finish = TRITIUM_FINISH_STOP}, NULL);
    return !done;
}

static bool step_jobs(tri_scheduler *scheduler) {
    bool worked = false;
    size_t kept = 0;
    for (size_t i = 0; i < scheduler->job_count; i++) {
        const tri_task task = scheduler->jobs[i];
        const bool throttled = tri_fair_is_throttled(&scheduler->clock, task.account);
        if (throttled || step_job(scheduler, &task)) scheduler->jobs[kept++] = task;
        worked = worked || !throttled;
    }
    scheduler->job_count = kept;
    return worked;
}

// False when there was nothing to do.
static bool run_round(tri_scheduler *scheduler) {
    bool worked = false;
    tri_task task;
    for (; tri_queue_claim(scheduler->queue, may_start, scheduler, &task); worked = true)
        start_task(scheduler, &task);
    for (size_t i = 0; i < scheduler->model_count; i++)
        if (scheduler->runners[i] && tri_runner_step(scheduler->runners[i], &scheduler->clock))
            worked = true;
    if (step_jobs(scheduler)) worked = true;
    return tri_fair_end_round(&scheduler->clock, worked);
}

static void idle(tri_scheduler *scheduler) {
    if (tri_queue_wait(scheduler->queue, QUIET_SECONDS)) return;
    tri_next_turn next;
    while (tri_queue_is_idle(scheduler->queue) &&
           tri_queue_take_next_turn(scheduler->queue, &next)) {
        tri_runner_prefill_next_turn(scheduler->runners[next.model->index], &next.prompt,
                                     scheduler->queue);
        free(next.prompt.tokens);
    }
    tri_queue_wait(scheduler->queue, SLEEP_SECONDS);
}

static void run(void *context) {
    tri_scheduler *scheduler = context;
    for (;;) {
        if (run_round(scheduler)) continue;
        if (atomic_load(&scheduler->stopping)) return;
        idle(scheduler);
    }
}

static tritium_status start(tri_scheduler *scheduler, tri_models *models, tritium_error *error) {
    scheduler->runners = tri_alloc(tri_models_count(models), sizeof(tri_runner *));
    scheduler->jobs = tri_alloc(scheduler->slots, sizeof *scheduler->jobs);
    if (!scheduler->runners || !scheduler->jobs) return TRI_NO_MEMORY(error, "the scheduler");
    scheduler->model_count = tri_models_count(models);
    for (size_t i = 0; i < scheduler->model_count; i++) {
        const tri_served_model *model = tri_models_list(models, i).loaded;
        if (model) TRI_TRY(ensure_runner(scheduler, model, error));
    }
    return tri_thread_start(run, scheduler, &scheduler->thread, error);
}

tritium_status tri_scheduler_start(tri_models *models, size_t slots, tri_scheduling policy,
                                   tri_queue *queue, tri_metrics *metrics,
                                   tri_scheduler **scheduler, tritium_error *error) {
    tri_scheduler *made = tri_alloc(1, sizeof *made);
    if (!made) return TRI_NO_MEMORY(error, "the scheduler");
    made->queue = queue;
    made->metrics = metrics;
    made->slots = slots;
    made->policy = policy;
    const tritium_status status = start(made, models, error);
    if (status == TRITIUM_OK)
        *scheduler = made;
    else
        tri_scheduler_stop(made);
    return status;
}

void tri_scheduler_stop(tri_scheduler *scheduler) {
    if (!scheduler) return;
    atomic_store(&scheduler->stopping, true);
    tri_queue_close(scheduler->queue, true);
    tri_thread_join(scheduler->thread);
    for (size_t i = 0; i < scheduler->model_count; i++) tri_runner_destroy(scheduler->runners[i]);
    free((void *)scheduler->runners);
    free(scheduler->jobs);
    free(scheduler);
}
