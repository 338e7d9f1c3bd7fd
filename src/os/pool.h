// A persistent pool for the many short parallel loops of a token.
//
// The threads form one team for each memory node. A loop's items are divided equally among the
// teams, and within a team by each thread's measured speed. A thread that runs out steals items
// from a few others of its team.
#pragma once

#include "os/cpu.h"
#include "tritium.h"

enum { TRI_MAX_THREADS = 512 };

typedef struct tri_pool tri_pool;

// `worker` is below tri_pool_threads, and no two calls run with the same one at once.
typedef void tri_task_fn(void *context, size_t item, size_t worker);
typedef void tri_range_fn(void *context, size_t first, size_t end, size_t worker);

// `threads` counts the caller, who works too; 0 is tri_default_threads.
tritium_status tri_pool_create(size_t threads, tri_pool **pool, tritium_error *error);

// The same for a given topology, in place of the machine's own.
tritium_status tri_pool_create_for(tri_topology topology, size_t threads, tri_pool **pool,
                                   tritium_error *error);

// Adds an owner. Each owner destroys the pool, and the last one ends it.
tri_pool *tri_pool_retain(tri_pool *pool);
void tri_pool_destroy(tri_pool *pool);

size_t tri_pool_threads(const tri_pool *pool);
size_t tri_pool_teams(const tri_pool *pool);

// Equals `for (item = 0; item < count; item++) task(context, item, 0)`, in any order. One caller at
// a time, and never from inside a task. A NULL pool runs the plain loop. `count` is below 2^32.
void tri_pool_run(tri_pool *pool, size_t count, tri_task_fn *task, void *context);

// The same for work that was divided by the number of threads. Its time counts as parallel even
// when there is one item, so that the time outside such loops means the same for any number of
// threads.
void tri_pool_share(tri_pool *pool, size_t count, tri_task_fn *task, void *context);

// The same for items of equal cost that are best taken many at a time, such as rows that stream
// from memory. A thread starts on a long range and ends on short ones, of about `grain` items, so
// that all finish together. These loops are how the pool learns each thread's speed.
void tri_pool_split(tri_pool *pool, size_t count, size_t grain, tri_range_fn *task, void *context);

// Totals since the pool was made.
typedef struct tri_pool_usage {
    uint64_t loops;
    double parallel_seconds; // inside loops that were shared out
    double waiting_seconds;  // the part of that which a thread, on average, spent with no item
} tri_pool_usage;

tri_pool_usage tri_pool_usage_so_far(const tri_pool *pool);
