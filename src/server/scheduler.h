// The one thread that owns the engine. It fills slots from the queue and advances them all by one
// shared pass at a time, so requests join and leave between any two tokens.
#pragma once

#include "server/queue.h"

typedef struct tri_scheduler tri_scheduler;

tritium_status tri_scheduler_start(tritium_engine *engine, size_t slots, tri_queue *queue,
                                   tri_metrics *metrics, tri_scheduler **scheduler,
                                   tritium_error *error);

// Closes the queue, failing whatever is still in it. Accepts NULL.
void tri_scheduler_stop(tri_scheduler *scheduler);
