#include "server/queue.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/size.h"
#include "os/clock.h"
#include "os/thread.h"

enum { MAX_ANTICIPATED = 16 };

typedef struct choice_progress {
    size_t pieces; // delivered
    bool postponed;
} choice_progress;

struct tri_ticket {
    tri_queue *queue;
    const tri_request *request;
    tri_event *news;
    double submitted;
    int64_t steps_before; // it joined the queue

    tri_ticket *next; // in the queue's list, while the ticket is queued or running
    tri_ticket_state state;
    tri_fault fault;
    size_t claimed;      // choices handed to the engine
    size_t held;         // of those, the ones it is running
    size_t postponed;    // and the ones it has given back
    bool reading_prompt; // the last choice claimed has no token yet
    bool answered;
    char unenforced[512];
    tri_buffer delivered; // records, each followed by its top tokens and its text
    tri_share share;      // covers them

    // Only the connection's thread touches these.
    tri_buffer fetched;
    size_t read_offset;

    tri_account account; // the engine's thread's
    choice_progress choices[];
};

struct tri_queue {
    tri_mutex *mutex;
    tri_event *work;
    tri_budget *replies;
    tri_metrics *metrics;
    size_t capacity;
    size_t count;
    tri_ticket *tickets;
    size_t unreleased; // those, and the ones that are over but still being sent
    bool closed;
    tri_anticipated anticipated[MAX_ANTICIPATED]; // oldest first
    size_t anticipated_count;
};

// ---- The list of tickets, under the lock ----

static void link_last(tri_queue *queue, tri_ticket *ticket) {
    tri_ticket **link = &queue->tickets;
    while (*link) link = &(*link)->next;
    *link = ticket;
    ticket->next = NULL;
    queue->count++;
}

static void unlink_ticket(tri_queue *queue, const tri_ticket *ticket) {
    tri_ticket **link = &queue->tickets;
    while (*link != ticket) link = &(*link)->next;
    *link = ticket->next;
    queue->count--;
}

static bool is_over(const tri_ticket *ticket) {
    return ticket->state == TRI_TICKET_DONE || ticket->state == TRI_TICKET_FAILED;
}

static void conclude(tri_ticket *ticket, tri_ticket_state state) {
    if (!ticket->claimed) tri_metrics_add(ticket->queue->metrics, TRI_QUEUED_REQUESTS, -1);
    unlink_ticket(ticket->queue, ticket);
    ticket->state = state;
    tri_event_raise(ticket->news);
}

static bool refuse_closed(tri_fault *fault) {
    return TRI_DENY(fault, 503, "shutting_down", "the server is shutting down");
}

// ---- The queue ----

tri_queue *tri_queue_create(size_t capacity, tri_budget *replies, tri_metrics *metrics) {
    tri_queue *queue = tri_alloc(1, sizeof *queue);
    if (!queue) return NULL;
    queue->mutex = tri_mutex_create();
    queue->work = tri_event_create();
    queue->replies = replies;
    queue->metrics = metrics;
    queue->capacity = capacity;
    if (queue->mutex && queue->work) return queue;
    tri_queue_destroy(queue);
    return NULL;
}

void tri_queue_destroy(tri_queue *queue) {
    if (!queue) return;
    for (size_t i = 0; i < queue->anticipated_count; i++) free(queue->anticipated[i].prompt.tokens);
    tri_event_destroy(queue->work);
    tri_mutex_destroy(queue->mutex);
    free(queue);
}

void tri_queue_close(tri_queue *queue, bool running_too) {
    tri_mutex_lock(queue->mutex);
    queue->closed = true;
    for (tri_ticket *ticket = queue->tickets; ticket; ticket = ticket->next) {
        if (ticket->claimed && !running_too) continue;
        refuse_closed(&ticket->fault);
        conclude(ticket, TRI_TICKET_FAILED);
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

bool tri_queue_is_idle(tri_queue *queue) {
    tri_mutex_lock(queue->mutex);
    const bool idle = !queue->count && !queue->closed;
    tri_mutex_unlock(queue->mutex);
    return idle;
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

void tri_queue_anticipate(tri_queue *queue, tri_anticipated next) {
    tri_mutex_lock(queue->mutex);
    if (queue->anticipated_count == MAX_ANTICIPATED) {
        free(queue->anticipated[0].prompt.tokens);
        memmove(queue->anticipated, queue->anticipated + 1,
                --queue->anticipated_count * sizeof next);
    }
    queue->anticipated[queue->anticipated_count++] = next;
    tri_mutex_unlock(queue->mutex);
    tri_event_raise(queue->work);
}

bool tri_queue_take_anticipated(tri_queue *queue, tri_anticipated *next) {
    tri_mutex_lock(queue->mutex);
    const bool any = queue->anticipated_count > 0;
    if (any) *next = queue->anticipated[--queue->anticipated_count];
    tri_mutex_unlock(queue->mutex);
    return any;
}

// ---- Tickets ----

static void free_ticket(tri_ticket *ticket) {
    tri_event_destroy(ticket->news);
    tri_buffer_free(&ticket->delivered);
    tri_buffer_free(&ticket->fetched);
    tri_share_release(&ticket->share);
    free(ticket);
}

static bool admit(tri_queue *queue, tri_ticket *ticket, tri_fault *fault) {
    if (!ticket->news) return TRI_EXHAUSTED(fault);
    if (queue->closed) return refuse_closed(fault);
    if (queue->count == queue->capacity)
        return TRI_DENY(
            fault, 503, "queue_full",
            "the queue is full, with %zu requests running or waiting; try again shortly",
            queue->count);
    link_last(queue, ticket);
    ticket->steps_before = atomic_load(&queue->metrics->values[TRI_STEPS]);
    queue->unreleased++;
    tri_metrics_add(queue->metrics, TRI_QUEUED_REQUESTS, 1);
    return true;
}

bool tri_ticket_submit(tri_queue *queue, const tri_request *request, tri_ticket **ticket,
                       tri_fault *fault) {
    tri_ticket *made =
        tri_alloc(1, sizeof *made + tri_request_choices(request) * sizeof(choice_progress));
    if (!made) return TRI_EXHAUSTED(fault);
    made->queue = queue;
    made->request = request;
    made->share.budget = queue->replies;
    made->news = tri_event_create();
    made->submitted = tri_now();

    tri_mutex_lock(queue->mutex);
    const bool admitted = admit(queue, made, fault);
    tri_mutex_unlock(queue->mutex);
    if (!admitted) {
        free_ticket(made);
        return false;
    }
    tri_event_raise(queue->work);
    *ticket = made;
    return true;
}

tri_ticket_state tri_ticket_wait(tri_ticket *ticket, double seconds, tri_fault *fault) {
    tri_event_wait(ticket->news, seconds);
    tri_buffer spent = ticket->fetched;
    tri_buffer_truncate(&spent, 0);
    ticket->read_offset = 0;

    tri_mutex_lock(ticket->queue->mutex);
    ticket->fetched = ticket->delivered;
    ticket->delivered = spent;
    const tri_ticket_state state = ticket->state;
    if (state == TRI_TICKET_FAILED) *fault = ticket->fault;
    tri_mutex_unlock(ticket->queue->mutex);
    return state;
}

// After a record come its piece's likeliest tokens, text, arguments and call's name.
static size_t record_size(const tritium_piece *piece) {
    const size_t tail = piece->top_count * sizeof *piece->top + piece->text_length +
                        piece->arguments_length +
                        (piece->call_name ? strlen(piece->call_name) + 1 : 0);
    return sizeof(tri_record) + tri_round_up(tail, _Alignof(tri_record));
}

const tri_record *tri_ticket_read(tri_ticket *ticket) {
    if (ticket->read_offset == ticket->fetched.size) return NULL;
    tri_record *record = (tri_record *)(ticket->fetched.data + ticket->read_offset);
    record->piece.top = (const tritium_token_value *)(record + 1);
    record->piece.text = (const char *)(record->piece.top + record->piece.top_count);
    record->piece.arguments = record->piece.text + record->piece.text_length;
    if (record->piece.call_name)
        record->piece.call_name = record->piece.arguments + record->piece.arguments_length;
    ticket->read_offset += record_size(&record->piece);
    return record;
}

const char *tri_ticket_unenforced(const tri_ticket *ticket) {
    return ticket->unenforced[0] ? ticket->unenforced : NULL;
}

void tri_ticket_cancel(tri_ticket *ticket) {
    tri_mutex_lock(ticket->queue->mutex);
    if (!is_over(ticket)) {
        tri_metrics_add(ticket->queue->metrics, TRI_CANCELLED_REQUESTS, 1);
        conclude(ticket, TRI_TICKET_FAILED);
    }
    tri_mutex_unlock(ticket->queue->mutex);
}

void tri_ticket_release(tri_ticket *ticket) {
    if (!ticket) return;
    tri_ticket_cancel(ticket);
    tri_queue *queue = ticket->queue;
    tri_mutex_lock(queue->mutex);
    while (ticket->held) {
        tri_mutex_unlock(queue->mutex);
        tri_event_wait(ticket->news, 1);
        tri_mutex_lock(queue->mutex);
    }
    queue->unreleased--;
    tri_mutex_unlock(queue->mutex);
    free_ticket(ticket);
}

// ---- Tasks ----

// Further choices for one prompt wait until the first has read it, and then copy its work.
static bool can_start_another(const tri_ticket *ticket) {
    if (ticket->postponed) return true;
    if (ticket->claimed == tri_request_choices(ticket->request)) return false;
    return !ticket->reading_prompt || ticket->claimed % ticket->request->n == 0;
}

static size_t take_choice(tri_ticket *ticket) {
    ticket->held++;
    if (ticket->postponed) {
        size_t choice = 0;
        while (!ticket->choices[choice].postponed) choice++;
        ticket->choices[choice].postponed = false;
        ticket->postponed--;
        return choice;
    }
    if (!ticket->claimed) tri_metrics_add(ticket->queue->metrics, TRI_QUEUED_REQUESTS, -1);
    if (ticket->claimed % ticket->request->n == 0) ticket->reading_prompt = true;
    return ticket->claimed++;
}

bool tri_queue_claim(tri_queue *queue, bool (*may_start)(void *context, const tri_task *task),
                     void *context, tri_task *task) {
    tri_mutex_lock(queue->mutex);
    tri_ticket *best = NULL;
    for (tri_ticket *at = queue->tickets; at && (!best || best->held); at = at->next) {
        const tri_task candidate = {.ticket = at, .request = at->request, .account = &at->account};
        if (!can_start_another(at) || (best && at->held >= best->held) ||
            !may_start(context, &candidate))
            continue;
        best = at;
        *task = candidate;
    }
    if (best) {
        task->choice = take_choice(best);
        unlink_ticket(queue, best);
        link_last(queue, best);
    }
    tri_mutex_unlock(queue->mutex);
    return best != NULL;
}

size_t tri_task_held(const tri_task *task) {
    return task->ticket->held; // only the engine's thread changes it
}

void tri_task_begin(const tri_task *task, const char *unenforced) {
    tri_ticket *ticket = task->ticket;
    tri_mutex_lock(ticket->queue->mutex);
    if (ticket->state == TRI_TICKET_QUEUED) {
        ticket->state = TRI_TICKET_RUNNING;
        snprintf(ticket->unenforced, sizeof ticket->unenforced, "%s", unenforced ? unenforced : "");
    }
    tri_event_raise(ticket->news);
    tri_mutex_unlock(ticket->queue->mutex);
}

static void add_record(tri_ticket *ticket, const tri_record *record) {
    if (is_over(ticket)) return;
    const tritium_piece *piece = &record->piece;
    const size_t size = record_size(piece);
    const bool covered =
        tri_share_cover(&ticket->share, ticket->delivered.size + size, &ticket->fault);
    tri_record *copy = covered ? tri_buffer_extend(&ticket->delivered, size) : NULL;
    if (!copy) {
        if (covered) (void)TRI_EXHAUSTED(&ticket->fault);
        conclude(ticket, TRI_TICKET_FAILED);
        return;
    }
    *copy = *record;
    copy->time = tri_now();
    tritium_token_value *top = (tritium_token_value *)(copy + 1);
    if (piece->top_count) memcpy(top, piece->top, piece->top_count * sizeof *top);
    char *text = (char *)(top + piece->top_count), *arguments = text + piece->text_length;
    if (piece->text_length) memcpy(text, piece->text, piece->text_length);
    if (piece->arguments_length) memcpy(arguments, piece->arguments, piece->arguments_length);
    if (piece->call_name)
        memcpy(arguments + piece->arguments_length, piece->call_name, strlen(piece->call_name) + 1);

    if (piece->in_prompt) return;
    if (record->choice + 1 == ticket->claimed) ticket->reading_prompt = false;
    if (!ticket->answered)
        tri_histogram_observe(&ticket->queue->metrics->first_token, tri_now() - ticket->submitted);
    ticket->answered = true;
    // Waking a thread takes a core from the engine, so it is done only for a client that waits.
    if (ticket->request->stream) tri_event_raise(ticket->news);
}

bool tri_task_deliver(tri_task *task, const tritium_piece *piece) {
    choice_progress *progress = &task->ticket->choices[task->choice];
    if (task->pieces++ < progress->pieces) return false;
    progress->pieces++;
    tri_mutex_lock(task->ticket->queue->mutex);
    add_record(task->ticket, &(tri_record){.choice = task->choice, .piece = *piece});
    tri_mutex_unlock(task->ticket->queue->mutex);
    return true;
}

bool tri_task_is_wanted(const tri_task *task) {
    tri_mutex_lock(task->ticket->queue->mutex);
    const bool wanted = !is_over(task->ticket);
    tri_mutex_unlock(task->ticket->queue->mutex);
    return wanted;
}

static void record_end(const tri_task *task, const tritium_generation_report *report,
                       const char *stop_string) {
    tri_ticket *ticket = task->ticket;
    if (report->finish == TRITIUM_FINISH_ERROR) {
        // Parsing has checked all of a request but its schema.
        tri_fault_adopt(&ticket->fault, ticket->request->schema_param, report->error);
        conclude(ticket, TRI_TICKET_FAILED);
        return;
    }
    add_record(ticket, &(tri_record){.choice = task->choice,
                                     .finish = report->finish,
                                     .stop_string = stop_string,
                                     .cached_tokens = report->cached_tokens,
                                     .reply_tokens = report->reply_tokens,
                                     .reasoning_tokens = report->reasoning_tokens});
    if (is_over(ticket) || ticket->held || ticket->postponed ||
        ticket->claimed < tri_request_choices(ticket->request))
        return;
    tri_metrics *metrics = ticket->queue->metrics;
    tri_metrics_add(metrics, TRI_REQUEST_STEPS,
                    atomic_load(&metrics->values[TRI_STEPS]) - ticket->steps_before);
    tri_histogram_observe(&metrics->whole_reply, tri_now() - ticket->submitted);
    conclude(ticket, TRI_TICKET_DONE);
}

void tri_task_end(const tri_task *task, const tritium_generation_report *report,
                  const char *stop_string) {
    tri_ticket *ticket = task->ticket;
    tri_mutex *mutex = ticket->queue->mutex; // the ticket may be gone the moment this is unlocked
    tri_mutex_lock(mutex);
    ticket->held--;
    if (report && !is_over(ticket)) record_end(task, report, stop_string);
    if (is_over(ticket)) tri_event_raise(ticket->news);
    tri_mutex_unlock(mutex);
}

void tri_task_fail(const tri_task *task, const tritium_error *error) {
    tri_task_end(task, &(tritium_generation_report){.finish = TRITIUM_FINISH_ERROR, .error = error},
                 NULL);
}

void tri_task_postpone(const tri_task *task) {
    task->ticket->choices[task->choice].postponed = true;
    task->ticket->postponed++;
    tri_task_end(task, NULL, NULL);
}
