#include "server/queue.h"

#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/size.h"
#include "os/clock.h"
#include "os/thread.h"

enum { MAX_ANTICIPATED = 16 };

struct tri_job {
    tri_queue *queue;
    const tri_request *request;
    tri_event *news;
    double submitted;

    tri_job *next; // in the queue's list, while the job is queued or running
    tri_job_state state;
    tri_fault fault;
    size_t claimed;      // choices handed to the engine
    size_t held;         // of those, the ones it has not ended
    bool reading_prompt; // the last choice claimed has no token yet
    bool answered;
    tri_buffer delivered; // records, each followed by its top tokens and its text

    // Only the connection's thread touches these.
    tri_buffer fetched;
    size_t read_offset;
};

struct tri_queue {
    tri_mutex *mutex;
    tri_event *work;
    tri_metrics *metrics;
    size_t capacity;
    size_t count;
    tri_job *jobs;
    size_t unreleased; // those, and the ones that are over but still being sent
    bool closed;
    tri_prompt anticipated[MAX_ANTICIPATED]; // oldest first
    size_t anticipated_count;
};

// ---- The list of jobs, under the lock ----

static void link_last(tri_queue *queue, tri_job *job) {
    tri_job **link = &queue->jobs;
    while (*link) link = &(*link)->next;
    *link = job;
    job->next = NULL;
    queue->count++;
}

static void unlink_job(tri_queue *queue, const tri_job *job) {
    tri_job **link = &queue->jobs;
    while (*link != job) link = &(*link)->next;
    *link = job->next;
    queue->count--;
}

static bool is_over(const tri_job *job) {
    return job->state == TRI_JOB_DONE || job->state == TRI_JOB_FAILED;
}

static void conclude(tri_job *job, tri_job_state state) {
    if (!job->claimed) tri_metrics_add(job->queue->metrics, TRI_QUEUED_REQUESTS, -1);
    unlink_job(job->queue, job);
    job->state = state;
    tri_event_raise(job->news);
}

static bool refuse_closed(tri_fault *fault) {
    return TRI_DENY(fault, 503, "shutting_down", "the server is shutting down");
}

// ---- The queue ----

tri_queue *tri_queue_create(size_t capacity, tri_metrics *metrics) {
    tri_queue *queue = tri_alloc(1, sizeof *queue);
    if (!queue) return NULL;
    queue->mutex = tri_mutex_create();
    queue->work = tri_event_create();
    queue->metrics = metrics;
    queue->capacity = capacity;
    if (queue->mutex && queue->work) return queue;
    tri_queue_destroy(queue);
    return NULL;
}

void tri_queue_destroy(tri_queue *queue) {
    if (!queue) return;
    for (size_t i = 0; i < queue->anticipated_count; i++) free(queue->anticipated[i].tokens);
    tri_event_destroy(queue->work);
    tri_mutex_destroy(queue->mutex);
    free(queue);
}

void tri_queue_close(tri_queue *queue, bool running_too) {
    tri_mutex_lock(queue->mutex);
    queue->closed = true;
    for (tri_job *job = queue->jobs; job; job = job->next) {
        if (job->claimed && !running_too) continue;
        refuse_closed(&job->fault);
        conclude(job, TRI_JOB_FAILED);
    }
    tri_mutex_unlock(queue->mutex);
    tri_event_raise(queue->work);
}

bool tri_queue_is_open(tri_queue *queue, tri_fault *fault) {
    tri_mutex_lock(queue->mutex);
    const bool open = !queue->closed || refuse_closed(fault);
    tri_mutex_unlock(queue->mutex);
    return open;
}

bool tri_queue_is_empty(tri_queue *queue) {
    tri_mutex_lock(queue->mutex);
    const bool empty = !queue->count;
    tri_mutex_unlock(queue->mutex);
    return empty;
}

bool tri_queue_is_settled(tri_queue *queue) {
    tri_mutex_lock(queue->mutex);
    const bool settled = !queue->unreleased;
    tri_mutex_unlock(queue->mutex);
    return settled;
}

bool tri_queue_wait(tri_queue *queue, double seconds) {
    return tri_event_wait(queue->work, seconds);
}

void tri_queue_anticipate(tri_queue *queue, tri_prompt prompt) {
    tri_mutex_lock(queue->mutex);
    if (queue->anticipated_count == MAX_ANTICIPATED) {
        free(queue->anticipated[0].tokens);
        memmove(queue->anticipated, queue->anticipated + 1,
                --queue->anticipated_count * sizeof prompt);
    }
    queue->anticipated[queue->anticipated_count++] = prompt;
    tri_mutex_unlock(queue->mutex);
    tri_event_raise(queue->work);
}

bool tri_queue_take_anticipated(tri_queue *queue, tri_prompt *prompt) {
    tri_mutex_lock(queue->mutex);
    const bool any = queue->anticipated_count > 0;
    if (any) *prompt = queue->anticipated[--queue->anticipated_count];
    tri_mutex_unlock(queue->mutex);
    return any;
}

// ---- Jobs ----

static void free_job(tri_job *job) {
    tri_event_destroy(job->news);
    tri_buffer_free(&job->delivered);
    tri_buffer_free(&job->fetched);
    free(job);
}

static bool admit(tri_queue *queue, tri_job *job, tri_fault *fault) {
    if (!job->news) return TRI_EXHAUSTED(fault);
    if (queue->closed) return refuse_closed(fault);
    if (queue->count == queue->capacity)
        return TRI_DENY(
            fault, 503, "queue_full",
            "the queue is full, with %zu requests running or waiting; try again shortly",
            queue->count);
    link_last(queue, job);
    queue->unreleased++;
    tri_metrics_add(queue->metrics, TRI_QUEUED_REQUESTS, 1);
    return true;
}

bool tri_job_submit(tri_queue *queue, const tri_request *request, tri_job **job, tri_fault *fault) {
    tri_job *made = tri_alloc(1, sizeof *made);
    if (!made) return TRI_EXHAUSTED(fault);
    made->queue = queue;
    made->request = request;
    made->news = tri_event_create();
    made->submitted = tri_now();

    tri_mutex_lock(queue->mutex);
    const bool admitted = admit(queue, made, fault);
    tri_mutex_unlock(queue->mutex);
    if (!admitted) {
        free_job(made);
        return false;
    }
    tri_event_raise(queue->work);
    *job = made;
    return true;
}

tri_job_state tri_job_wait(tri_job *job, double seconds, tri_fault *fault) {
    tri_event_wait(job->news, seconds);
    tri_buffer spent = job->fetched;
    tri_buffer_truncate(&spent, 0);
    job->read_offset = 0;

    tri_mutex_lock(job->queue->mutex);
    job->fetched = job->delivered;
    job->delivered = spent;
    const tri_job_state state = job->state;
    if (state == TRI_JOB_FAILED) *fault = job->fault;
    tri_mutex_unlock(job->queue->mutex);
    return state;
}

static size_t record_size(const tritium_piece *piece) {
    const size_t tail = piece->top_count * sizeof *piece->top + piece->text_length;
    return sizeof(tri_record) + tri_round_up(tail, _Alignof(tri_record));
}

const tri_record *tri_job_read(tri_job *job) {
    if (job->read_offset == job->fetched.size) return NULL;
    tri_record *record = (tri_record *)(job->fetched.data + job->read_offset);
    record->piece.top = (const tritium_token_value *)(record + 1);
    record->piece.text = (const char *)(record->piece.top + record->piece.top_count);
    job->read_offset += record_size(&record->piece);
    return record;
}

void tri_job_release(tri_job *job) {
    if (!job) return;
    tri_queue *queue = job->queue;
    tri_mutex_lock(queue->mutex);
    if (!is_over(job)) {
        tri_metrics_add(queue->metrics, TRI_CANCELLED_REQUESTS, 1);
        conclude(job, TRI_JOB_FAILED);
    }
    while (job->held) {
        tri_mutex_unlock(queue->mutex);
        tri_event_wait(job->news, 1);
        tri_mutex_lock(queue->mutex);
    }
    queue->unreleased--;
    tri_mutex_unlock(queue->mutex);
    free_job(job);
}

// ---- Tasks ----

// Further choices for one prompt wait until the first has read it, and then copy its work.
static bool can_start_another(const tri_job *job) {
    if (job->claimed == tri_request_choices(job->request)) return false;
    return !job->reading_prompt || job->claimed % job->request->n == 0;
}

bool tri_queue_claim(tri_queue *queue, tri_task *task) {
    tri_mutex_lock(queue->mutex);
    tri_job *job = queue->jobs;
    while (job && !can_start_another(job)) job = job->next;
    if (job) {
        if (!job->claimed) tri_metrics_add(queue->metrics, TRI_QUEUED_REQUESTS, -1);
        if (job->claimed % job->request->n == 0) job->reading_prompt = true;
        *task = (tri_task){.job = job, .request = job->request, .choice = job->claimed++};
        job->held++;
        unlink_job(queue, job);
        link_last(queue, job);
    }
    tri_mutex_unlock(queue->mutex);
    return job != NULL;
}

void tri_task_begin(const tri_task *task) {
    tri_job *job = task->job;
    tri_mutex_lock(job->queue->mutex);
    if (job->state == TRI_JOB_QUEUED) job->state = TRI_JOB_RUNNING;
    if (job->request->stream) tri_event_raise(job->news);
    tri_mutex_unlock(job->queue->mutex);
}

static void add_record(tri_job *job, const tri_record *record) {
    if (is_over(job)) return;
    const tritium_piece *piece = &record->piece;
    tri_record *copy = tri_buffer_extend(&job->delivered, record_size(piece));
    if (!copy) {
        (void)TRI_EXHAUSTED(&job->fault);
        conclude(job, TRI_JOB_FAILED);
        return;
    }
    *copy = *record;
    tritium_token_value *top = (tritium_token_value *)(copy + 1);
    if (piece->top_count) memcpy(top, piece->top, piece->top_count * sizeof *top);
    if (piece->text_length) memcpy(top + piece->top_count, piece->text, piece->text_length);

    if (piece->in_prompt) return;
    if (record->choice + 1 == job->claimed) job->reading_prompt = false;
    if (!job->answered)
        tri_histogram_observe(&job->queue->metrics->first_token, tri_now() - job->submitted);
    job->answered = true;
    // Waking a thread takes a core from the engine, so it is done only for a client that waits.
    if (job->request->stream) tri_event_raise(job->news);
}

void tri_task_deliver(const tri_task *task, const tritium_piece *piece) {
    tri_mutex_lock(task->job->queue->mutex);
    add_record(task->job, &(tri_record){.choice = task->choice, .piece = *piece});
    tri_mutex_unlock(task->job->queue->mutex);
}

bool tri_task_is_wanted(const tri_task *task) {
    tri_mutex_lock(task->job->queue->mutex);
    const bool wanted = !is_over(task->job);
    tri_mutex_unlock(task->job->queue->mutex);
    return wanted;
}

static void record_end(const tri_task *task, const tritium_generation_report *report) {
    tri_job *job = task->job;
    if (report->finish == TRITIUM_FINISH_ERROR) {
        // Parsing has checked all of a request but its schema.
        const char *source = job->request->calls_tool ? "tools" : "response_format";
        tri_fault_adopt(&job->fault, job->request->schema ? source : NULL, report->error);
        conclude(job, TRI_JOB_FAILED);
        return;
    }
    add_record(job, &(tri_record){.choice = task->choice,
                                  .finish = report->finish,
                                  .cached_tokens = report->cached_tokens,
                                  .reply_tokens = report->reply_tokens});
    if (is_over(job) || job->held || job->claimed < tri_request_choices(job->request)) return;
    tri_histogram_observe(&job->queue->metrics->whole_reply, tri_now() - job->submitted);
    conclude(job, TRI_JOB_DONE);
}

void tri_task_end(const tri_task *task, const tritium_generation_report *report) {
    tri_job *job = task->job;
    tri_mutex *mutex = job->queue->mutex; // the job may be gone the moment this is unlocked
    tri_mutex_lock(mutex);
    job->held--;
    if (report && !is_over(job)) record_end(task, report);
    if (is_over(job)) tri_event_raise(job->news);
    tri_mutex_unlock(mutex);
}
