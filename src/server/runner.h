// One model's engine, and the slots in which its replies are written. Belongs to the engine's
// thread.
//
// A reply can be preempted: it loses its slot, goes back to the queue, and is later written again
// from its start, with the same tokens. That happens when its request holds several slots and
// another has none, or when the running replies together pass the caches' budget.
#pragma once

#include "server/queue.h"

typedef struct tri_runner tri_runner;

// `threads_from` may be NULL.
tritium_status tri_runner_create(const tri_served_model *model, const tri_runner *threads_from,
                                 size_t slots, tri_scheduling aim, tri_metrics *metrics,
                                 tri_runner **runner, tritium_error *error);

// Only once it has no replies. Accepts NULL.
void tri_runner_destroy(tri_runner *runner);

tritium_engine *tri_runner_engine(const tri_runner *runner);

// Whether a request that holds `held` slots may have another.
bool tri_runner_has_room(const tri_runner *runner, size_t held);

// For throughput: whether a slot is still reading a start that the request could then take over.
bool tri_runner_holds_back(const tri_runner *runner, const tri_request *request);

void tri_runner_start(tri_runner *runner, const tri_task *task, const tri_fair_clock *clock);

// Makes one pass for the replies that are not resting, and hands over what they wrote. False if
// there were none.
bool tri_runner_step(tri_runner *runner, tri_fair_clock *clock);

// While there are no replies: reads a likely prompt into the cache, as long as `queue` is idle.
void tri_runner_read_ahead(tri_runner *runner, const tri_prompt *prompt, tri_queue *queue);
