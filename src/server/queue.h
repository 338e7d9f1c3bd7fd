// The queue between the connections' threads and the engine's thread. A ticket is a queued request,
// and carries a record of each generated token back. Records are buffered until they are read,
// within a budget, so the engine never waits for a client. One lock guards everything, and is never
// held during a forward pass.
#pragma once

#include "server/budget.h"
#include "server/fairness.h"
#include "server/metrics.h"
#include "server/request/request.h"

typedef struct tri_queue tri_queue;
typedef struct tri_ticket tri_ticket;

// One token of a choice; or its end, when `finish` is set and only the counts mean anything.
typedef struct tri_record {
    size_t choice;
    tritium_piece piece;
    double time; // by tri_now
    tritium_finish finish;
    const char *stop_string; // the request's that matched, or NULL
    uint64_t cached_tokens;
    uint64_t reply_tokens, reasoning_tokens;
} tri_record;

// `capacity` counts running tickets too. NULL when memory runs out.
tri_queue *tri_queue_create(size_t capacity, tri_budget *replies, tri_metrics *metrics);
void tri_queue_destroy(tri_queue *queue);

// Refuses new tickets and those that have not started; with `running_too`, fails the rest as
// well.
void tri_queue_close(tri_queue *queue, bool running_too);
bool tri_queue_is_open(tri_queue *queue, tri_fault *fault);

// True while it is open and has no ticket.
bool tri_queue_is_idle(tri_queue *queue);

// True once every ticket has been released, so no reply is still being sent.
bool tri_queue_is_drained(tri_queue *queue);

// ---- For a connection's thread ----

// In the order that they can come.
typedef enum tri_ticket_state {
    TRI_TICKET_QUEUED,
    TRI_TICKET_RUNNING,
    TRI_TICKET_DONE,
    TRI_TICKET_FAILED
} tri_ticket_state;

// `request` outlives the ticket.
bool tri_ticket_submit(tri_queue *queue, const tri_request *request, tri_ticket **ticket,
                       tri_fault *fault);

// Waits at most `seconds` for a change, and fetches the records so far. Read them before waiting
// again.
tri_ticket_state tri_ticket_wait(tri_ticket *ticket, double seconds, tri_fault *fault);

// The next fetched record, or NULL. Valid until the next wait.
const tri_record *tri_ticket_read(tri_ticket *ticket);

// Once it runs: the keywords of its schema that the answer may break, or NULL.
const char *tri_ticket_unenforced(const tri_ticket *ticket);

// Stops its remaining work.
void tri_ticket_cancel(tri_ticket *ticket);

// Cancels it, and waits until the engine no longer uses it. Accepts NULL.
void tri_ticket_release(tri_ticket *ticket);

// The tokens that a chat's next prompt is likely to begin with.
typedef struct tri_next_turn {
    const tri_served_model *model;
    tri_prompt prompt;
} tri_next_turn;

// Takes ownership of the tokens. When the list is full, the oldest is dropped.
void tri_queue_add_next_turn(tri_queue *queue, tri_next_turn next);

// ---- For the engine's thread ----

// A choice to generate, or a job. It keeps its ticket alive from tri_queue_claim until it ends,
// fails or is requeued.
typedef struct tri_task {
    tri_ticket *ticket;
    const tri_request *request;
    tri_account *account; // the request's
    size_t choice;
    size_t pieces; // offered so far
} tri_task;

// Waits at most `seconds` for anything to be submitted or added, or for the queue to close; false
// on a timeout.
bool tri_queue_wait(tri_queue *queue, double seconds);

// Of the tickets that `may_start` accepts, the one with the fewest running tasks goes first, and
// equals take turns. `may_start` is called under the lock.
bool tri_queue_claim(tri_queue *queue, bool (*may_start)(void *context, const tri_task *task),
                     void *context, tri_task *task);

// The newest. The caller frees its tokens.
bool tri_queue_take_next_turn(tri_queue *queue, tri_next_turn *next);

// How many tasks its request has running. Takes no lock.
size_t tri_task_held(const tri_task *task);

// The library has accepted the request, so a stream may send its status.
void tri_task_begin(const tri_task *task, const char *unenforced);

// False for a piece that was already delivered before the task was requeued.
bool tri_task_deliver(tri_task *task, const tritium_piece *piece);
bool tri_task_is_wanted(const tri_task *task);

// `report` is NULL for a task that is no longer wanted.
void tri_task_end(const tri_task *task, const tritium_generation_report *report,
                  const char *stop_string);
void tri_task_fail(const tri_task *task, const tritium_error *error);

// Gives a preempted choice back, to be claimed again and recomputed from its start.
void tri_task_requeue(const tri_task *task);
