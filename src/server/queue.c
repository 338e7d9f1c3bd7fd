#include "server/queue.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/size.h"
#include "os/clock.h"
#include "os/thread.h"

enum { MAX_NEXT_TURNS = 16 };

typedef struct choice_progress {
    size_t pieces; // delivered
    bool requeued;
} choice_progress;

struct tri_ticket {
    tri_queue *queue;
    const tri_request *request;
    tri_event *wakeup;
    double submitted;
    int64_t steps_before; // TRI_STEPS when it joined the queue

    tri_ticket *next; // in the queue's list, while the ticket is queued or running
    tri_ticket_state state;
    tri_fault fault;
    size_t claimed;  // choices handed to the engine
    size_t held;     // of those, the ones it is running
    size_t requeued; // and those that were preempted, and wait for a slot
    bool prefilling; // the last choice claimed has no token yet
    bool has_first_token;
    char unenforced[512];
    tri_buffer delivered;        // records, each followed by its top tokens and its text
    tri_reservation reservation; // for `delivered`

    // Only the connection's thread touches these.
    tri_buffer fetched;
    size_t read_offset;

    tri_account account; // only the engine's thread touches it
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
    size_t unreleased; // `count`, plus the tickets that are over but still being sent
    bool closed;
    tri_next_turn next_turns[MAX_NEXT_TURNS]; // oldest first
    size_t next_turn_count;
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

static void end_ticket(tri_ticket *ticket, tri_ticket_state state) {
    if (!ticket->claimed) tri_metrics_add(ticket->queue->metrics, TRI_QUEUED_REQUESTS, -1);
    unlink_ticket(ticket->queue, ticket);
    ticket->state = state;
    tri_event_raise(ticket->wakeup);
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
    for (size_t i = 0; i < queue->next_turn_count; i++) free(queue->next_turns[i].prompt.tokens);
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
        end_ticket(ticket, TRI_TICKET_FAILED);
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

bool tri_queue_is_drained(tri_queue *queue) {
    tri_mutex_lock(queue->mutex);
    const bool drained = !queue->unreleased;
    tri_mutex_unlock(queue->mutex);
    return drained;
}

bool tri_queue_wait(tri_queue *queue, double seconds) {
    return tri_event_wait(queue->work, seconds);
}

void tri_queue_add_next_turn(tri_queue *queue, tri_next_turn next) {
    tri_mutex_lock(queue->mutex);
    if (queue->next_turn_count == MAX_NEXT_TURNS) {
        free(queue->next_turns[0].prompt.tokens);
        memmove(queue->next_turns, queue->next_turns + 1, --queue->next_turn_count * sizeof next);
    }
    queue->next_turns[queue->next_turn_count++] = next;
    tri_mutex_unlock(queue->mutex);
    tri_event_raise(queue->work);
}

bool tri_queue_take_next_turn(tri_queue *queue, tri_next_turn *next) {
    tri_mutex_lock(queue->mutex);
    const bool any = queue->next_turn_count > 0;
    if (any) *next = queue->next_turns[--queue->next_turn_count];
    tri_mutex_unlock(queue->mutex);
    return any;
}

// ---- Tickets ----

static void free_ticket(tri_ticket *ticket) {
    tri_event_destroy(ticket->wakeup);
    tri_buffer_free(&ticket->delivered);
    tri_buffer_free(&ticket->fetched);
    tri_budget_release(&ticket->reservation);
    free(ticket);
}

static bool admit(tri_queue *queue, tri_ticket *ticket, tri_fault *fault) {
    if (!ticket->wakeup) return TRI_DENY_NO_MEMORY(fault);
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
    if (!made) return TRI_DENY_NO_MEMORY(fault);
    made->queue = queue;
    made->request = request;
    made->reservation.budget = queue->replies;
    made->wakeup = tri_event_create();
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
    tri_event_wait(ticket->wakeup, seconds);
    tri_buffer empty = ticket->fetched;
    tri_buffer_truncate(&empty, 0);
    ticket->read_offset = 0;

    tri_mutex_lock(ticket->queue->mutex);
    ticket->fetched = ticket->delivered;
    ticket->delivered = empty;
    const tri_ticket_state state = ticket->state;
    if (state == TRI_TICKET_FAILED) *fault = ticket->fault;
    tri_mutex_unlock(ticket->queue->mutex);
    return state;
}

// A record is followed by its piece's top tokens, text, arguments and call name.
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
        end_ticket(ticket, TRI_TICKET_FAILED);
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
        tri_event_wait(ticket->wakeup, 1);
        tri_mutex_lock(queue->mutex);
    }
    queue->unreleased--;
    tri_mutex_unlock(queue->mutex);
    free_ticket(ticket);
}

// ---- Tasks ----

// Further choices for one prompt wait until the first has prefilled it, and then share its KV
// cache.
static bool can_start_another(const tri_ticket *ticket) {
    if (ticket->requeued) return true;
    if (ticket->claimed == tri_request_choices(ticket->request)) return false;
    return !ticket->prefilling || ticket->claimed % ticket->request->n == 0;
}

static size_t take_choice(tri_ticket *ticket) {
    ticket->held++;
    if (ticket->requeued) {
        size_t choice = 0;
        while (!ticket->choices[choice].requeued) choice++;
        ticket->choices[choice].requeued = false;
        ticket->requeued--;
        return choice;
    }
    if (!ticket->claimed) tri_metrics_add(ticket->queue->metrics, TRI_QUEUED_REQUESTS, -1);
    if (ticket->claimed % ticket->request->n == 0) ticket->prefilling = true;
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
    tri_event_raise(ticket->wakeup);
    tri_mutex_unlock(ticket->queue->mutex);
}

static void add_record(tri_ticket *ticket, const tri_record *record) {
    if (is_over(ticket)) return;
    const tritium_piece *piece = &record->piece;
    const size_t size = record_size(piece);
    const bool reserved =
        tri_budget_reserve(&ticket->reservation, ticket->delivered.size + size, &ticket->fault);
    tri_record *copy = reserved ? tri_buffer_extend(&ticket->delivered, size) : NULL;
    if (!copy) {
        if (reserved) (void)TRI_DENY_NO_MEMORY(&ticket->fault);
        end_ticket(ticket, TRI_TICKET_FAILED);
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
    if (record->choice + 1 == ticket->claimed) ticket->prefilling = false;
    if (!ticket->has_first_token)
        tri_histogram_observe(&ticket->queue->metrics->first_token, tri_now() - ticket->submitted);
    ticket->has_first_token = true;
    // Waking a thread takes a core from the engine, so it is done only for a client that waits.
    if (ticket->request->stream) tri_event_raise(ticket->wakeup);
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
        end_ticket(ticket, TRI_TICKET_FAILED);
        return;
    }
    add_record(ticket, &(tri_record){.choice = task->choice,
                                     .finish = report->finish,
                                     .stop_string = stop_string,
                                     .cached_tokens = report->cached_tokens,
                                     .reply_tokens = report->reply_tokens,
                                     .reasoning_tokens = report->reasoning_tokens});
    if (is_over(ticket) || ticket->held || ticket->requeued ||
        ticket->claimed < tri_request_choices(ticket->request))
        return;
    tri_metrics *metrics = ticket->queue->metrics;
    tri_metrics_add(metrics, TRI_REQUEST_STEPS,
                    atomic_load(&metrics->values[TRI_STEPS]) - ticket->steps_before);
    tri_histogram_observe(&metrics->whole_reply, tri_now() - ticket->submitted);
    end_ticket(ticket, TRI_TICKET_DONE);
}

void tri_task_end(const tri_task *task, const tritium_generation_report *report,
                  const char *stop_string) {
    tri_ticket *ticket = task->ticket;
    tri_mutex *mutex = ticket->queue->mutex; // the ticket may be gone the moment this is unlocked
    tri_mutex_lock(mutex);
    ticket->held--;
    if (report && !is_over(ticket)) record_end(task, report, stop_string);
    if (is_over(ticket)) tri_event_raise(ticket->wakeup);
    tri_mutex_unlock(mutex);
}

void tri_task_fail(const tri_task *task, const tritium_error *error) {
    tri_task_end(task, &(tritium_generation_report){.finish = TRITIUM_FINISH_ERROR, .error = error},
                 NULL);
}

void tri_task_requeue(const tri_task *task) {
    task->ticket->choices[task->choice].requeued = true;
    task->ticket->requeued++;
    tri_task_end(task, NULL, NULL);
}
