// A persistent pool for the many short parallel loops of a token.
#pragma once

#include "tritium.h"

enum { TRI_MAX_THREADS = 512 };

typedef struct tri_pool tri_pool;

// `worker` is below tri_pool_threads, and no two calls run with the same one at once.
typedef void tri_task_fn(void *context, size_t item, size_t worker);

// `threads` counts the caller, who works too; 0 is tri_default_threads.
tritium_status tri_pool_create(size_t threads, tri_pool **pool, tritium_error *error);
void tri_pool_destroy(tri_pool *pool);
size_t tri_pool_threads(const tri_pool *pool);

// Equals `for (item = 0; item < count; item++) task(context, item, 0)`, in any order. Each thread
// walks its own run of items upwards, then takes from the far end of the others'. One caller at a
// time, and never from inside a task. A NULL pool runs the plain loop. `count` is below 2^32.
void tri_pool_run(tri_pool *pool, size_t count, tri_task_fn *task, void *context);

// The same for work that was cut to suit the threads. Its time counts as parallel even when it came
// to one item, so that the time outside such loops means the same for any number of threads.
void tri_pool_share(tri_pool *pool, size_t count, tri_task_fn *task, void *context);

// Totals since the pool was made.
typedef struct tri_pool_usage {
    uint64_t loops;
    double parallel_seconds; // inside tri_pool_share, and tri_pool_run with several items
    double waiting_seconds;  // the part of that which a thread, on average, spent with no item
} tri_pool_usage;

tri_pool_usage tri_pool_usage_so_far(const tri_pool *pool);
