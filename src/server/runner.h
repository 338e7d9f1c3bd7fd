// One model's engine and its slots. A slot holds one running reply. Belongs to the engine's
// thread.
//
// A reply can be preempted: it loses its slot, goes back to the queue, and is later recomputed from
// its start, with the same tokens. That happens when its request holds several slots and another
// has none, or when the running replies together exceed the caches' budget.
#pragma once

#include "server/queue.h"

typedef struct tri_runner tri_runner;

// A batch job runs for throughput, since nobody waits for any one reply or continues it: a request
// waits while another prefills a prefix that they share, prefill fills whole batches, and fewer
// snapshots are kept.
typedef enum tri_scheduling { TRI_FOR_LATENCY, TRI_FOR_THROUGHPUT } tri_scheduling;

// `threads_from` may be NULL.
tritium_status tri_runner_create(const tri_served_model *model, const tri_runner *threads_from,
                                 size_t slots, tri_scheduling policy, tri_metrics *metrics,
                                 tri_runner **runner, tritium_error *error);

// Only once it has no replies. Accepts NULL.
void tri_runner_destroy(tri_runner *runner);

tritium_engine *tri_runner_engine(const tri_runner *runner);

// Whether a request that holds `held` slots may have another.
bool tri_runner_has_room(const tri_runner *runner, size_t held);

// Whether a slot is still prefilling a prefix that the request could then reuse. Always false with
// TRI_FOR_LATENCY.
bool tri_runner_is_prefilling_prefix(const tri_runner *runner, const tri_request *request);

void tri_runner_start(tri_runner *runner, const tri_task *task, const tri_fair_clock *clock);

// Runs one forward pass for the replies that are not throttled, and delivers their tokens. False if
// there were none.
bool tri_runner_step(tri_runner *runner, tri_fair_clock *clock);

// Only while no reply is running. Stops as soon as `queue` is no longer idle.
void tri_runner_prefill_next_turn(tri_runner *runner, const tri_prompt *prompt, tri_queue *queue);
