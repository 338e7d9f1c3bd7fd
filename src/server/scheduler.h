// The one thread that owns the engines. In each round it starts what the queue has room for, runs
// one forward pass for each model, and gives each job a step. So requests join and leave between
// any two tokens, and all models share one set of threads.
#pragma once

#include "server/runner.h"

typedef struct tri_scheduler tri_scheduler;

// Each model gets `slots`, and an engine: at once if it is loaded, otherwise with its first
// request.
tritium_status tri_scheduler_start(tri_models *models, size_t slots, tri_scheduling policy,
                                   tri_queue *queue, tri_metrics *metrics,
                                   tri_scheduler **scheduler, tritium_error *error);

// Closes the queue, failing whatever is still in it. Accepts NULL.
void tri_scheduler_stop(tri_scheduler *scheduler);
