// A loop is published as one range of items for each thread. It ends when its items are done, not
// when every thread has shown up, so a thread that is asleep or descheduled delays nobody.
#include "os/pool.h"

#include <fenv.h>
#include <math.h>
#include <stdatomic.h>

#include "base/error.h"
#include "base/memory.h"
#include "base/size.h"
#include "os/clock.h"
#include "os/cpu.h"
#include "os/thread.h"

// Longer than the gaps between the loops of a token, and between tokens; too short to notice.
static const double SPIN_SECONDS = 1e-3;
enum { SPINS_PER_YIELD = 256 };

typedef struct worker {
    // The items not yet taken, as end << 32 | begin. The owner takes from the beginning, others
    // from the end. Whoever holds an item may read the pool's task, which cannot change meanwhile.
    _Alignas(TRI_CACHE_LINE) _Atomic uint64_t range;
    tri_pool *pool;
    tri_thread *thread;
    double busy_seconds; // written by the owner before it reports items as done
} worker;

struct tri_pool {
    // Written by the caller only.
    _Alignas(TRI_CACHE_LINE) _Atomic uint64_t epoch; // counts loops
    tri_task_fn *task;
    void *context;
    atomic_bool stopping;
    size_t threads, started;
    size_t spins_per_yield;

    _Alignas(TRI_CACHE_LINE) atomic_size_t unfinished; // items of the present loop

    _Alignas(TRI_CACHE_LINE) atomic_size_t sleepers;
    tri_mutex *mutex;
    tri_condition *wake;
    double parallel_seconds;

    worker workers[]; // the first is the caller
};

static void spin_once(const tri_pool *pool, size_t spins) {
    // Yielding lets a thread that holds an item run, when there are more threads than cores.
    if (spins % pool->spins_per_yield == 0) tri_thread_yield();
#if defined(__x86_64__)
    __builtin_ia32_pause();
#elif defined(__aarch64__)
    __asm__ volatile("yield");
#endif
}

static bool take(worker *from, bool is_owner, size_t *item) {
    uint64_t range = atomic_load_explicit(&from->range, memory_order_relaxed);
    for (;;) {
        const uint32_t begin = (uint32_t)range;
        const uint32_t end = (uint32_t)(range >> 32);
        if (begin == end) return false;
        const uint64_t rest = is_owner ? range + 1 : range - ((uint64_t)1 << 32);
        if (atomic_compare_exchange_weak_explicit(&from->range, &range, rest, memory_order_acquire,
                                                  memory_order_relaxed)) {
            *item = is_owner ? begin : end - 1;
            return true;
        }
    }
}

static void work(tri_pool *pool, size_t self) {
    const double start = tri_now();
    size_t done = 0;
    for (size_t i = 0; i < pool->threads; i++) {
        worker *from = &pool->workers[(self + i) % pool->threads];
        for (size_t item; take(from, i == 0, &item); done++) pool->task(pool->context, item, self);
    }
    if (done == 0) return;
    pool->workers[self].busy_seconds += tri_now() - start;
    atomic_fetch_sub_explicit(&pool->unfinished, done, memory_order_release);
}

// The sleeper counts itself and then reads the epoch; the caller does the reverse. Both are
// sequentially consistent, so one of them sees the other and no wake-up is lost.
static void sleep_past(tri_pool *pool, uint64_t seen) {
    tri_mutex_lock(pool->mutex);
    atomic_fetch_add(&pool->sleepers, 1);
    while (atomic_load(&pool->epoch) == seen) tri_condition_wait(pool->wake, pool->mutex, INFINITY);
    atomic_fetch_sub(&pool->sleepers, 1);
    tri_mutex_unlock(pool->mutex);
}

static void announce(tri_pool *pool) {
    atomic_fetch_add(&pool->epoch, 1);
    if (atomic_load(&pool->sleepers) == 0) return;
    tri_mutex_lock(pool->mutex);
    tri_condition_wake_all(pool->wake);
    tri_mutex_unlock(pool->mutex);
}

static uint64_t next_epoch(tri_pool *pool, uint64_t seen) {
    const double deadline = tri_now() + SPIN_SECONDS;
    for (size_t spins = 1;; spins++) {
        const uint64_t epoch = atomic_load_explicit(&pool->epoch, memory_order_acquire);
        if (epoch != seen) return epoch;
        spin_once(pool, spins);
        if (spins % pool->spins_per_yield == 0 && tri_now() > deadline) sleep_past(pool, seen);
    }
}

static void serve(void *argument) {
    worker *self = argument;
    tri_pool *pool = self->pool;
    fesetenv(FE_DFL_ENV); // the host program may have changed rounding or flushed subnormals
    for (uint64_t epoch = 0;;) {
        epoch = next_epoch(pool, epoch);
        if (atomic_load_explicit(&pool->stopping, memory_order_relaxed)) return;
        work(pool, (size_t)(self - pool->workers));
    }
}

tritium_status tri_pool_create(size_t threads, tri_pool **pool_out, tritium_error *error) {
    *pool_out = NULL;
    if (threads > TRI_MAX_THREADS)
        return TRI_FAIL(error, TRITIUM_BAD_ARGUMENT, "%zu threads are too many; the most is %d",
                        threads, TRI_MAX_THREADS);
    if (threads == 0) threads = tri_min(tri_default_threads(), TRI_MAX_THREADS);
    tri_pool *pool = tri_alloc_aligned(1, sizeof *pool + threads * sizeof(worker));
    if (!pool) return TRI_NO_MEMORY(error, "the thread pool");
    pool->threads = threads;
    pool->spins_per_yield = threads > tri_usable_cpus() ? 1 : SPINS_PER_YIELD;
    pool->mutex = tri_mutex_create();
    pool->wake = tri_condition_create();
    if (!pool->mutex || !pool->wake) {
        tri_pool_destroy(pool);
        return TRI_NO_MEMORY(error, "the thread pool");
    }

    for (pool->started = 1; pool->started < threads; pool->started++) {
        worker *next = &pool->workers[pool->started];
        next->pool = pool;
        const tritium_status status = tri_thread_start(serve, next, &next->thread, error);
        if (status == TRITIUM_OK) continue;
        tri_pool_destroy(pool);
        tri_error_prefix(error, "cannot start %zu threads; use fewer", threads);
        return status;
    }
    *pool_out = pool;
    return TRITIUM_OK;
}

void tri_pool_destroy(tri_pool *pool) {
    if (!pool) return;
    atomic_store_explicit(&pool->stopping, true, memory_order_relaxed);
    announce(pool);
    for (size_t i = 1; i < pool->started; i++) tri_thread_join(pool->workers[i].thread);
    tri_condition_destroy(pool->wake);
    tri_mutex_destroy(pool->mutex);
    tri_free_aligned(pool);
}

size_t tri_pool_threads(const tri_pool *pool) {
    return pool ? pool->threads : 1;
}

void tri_pool_run(tri_pool *pool, size_t count, tri_task_fn *task, void *context) {
    tri_pool_share(count > 1 ? pool : NULL, count, task, context);
}

void tri_pool_share(tri_pool *pool, size_t count, tri_task_fn *task, void *context) {
    if (!pool) {
        for (size_t item = 0; item < count; item++) task(context, item, 0);
        return;
    }
    const double start = tri_now();
    pool->task = task;
    pool->context = context;
    atomic_store_explicit(&pool->unfinished, count, memory_order_relaxed);
    for (uint64_t i = 0; i < pool->threads; i++) {
        // Rounded up, so that the caller, who is surely awake, has the first item.
        const uint64_t begin = (count * i + pool->threads - 1) / pool->threads;
        const uint64_t end = (count * (i + 1) + pool->threads - 1) / pool->threads;
        atomic_store_explicit(&pool->workers[i].range, end << 32 | begin, memory_order_release);
    }
    announce(pool);

    work(pool, 0);
    for (size_t spins = 1; atomic_load_explicit(&pool->unfinished, memory_order_acquire); spins++)
        spin_once(pool, spins);
    pool->parallel_seconds += tri_now() - start;
}

tri_pool_usage tri_pool_usage_so_far(const tri_pool *pool) {
    double busy_seconds = 0;
    for (size_t i = 0; i < pool->threads; i++) busy_seconds += pool->workers[i].busy_seconds;
    return (tri_pool_usage){.loops = atomic_load_explicit(&pool->epoch, memory_order_relaxed),
                            .parallel_seconds = pool->parallel_seconds,
                            .waiting_seconds =
                                pool->parallel_seconds - busy_seconds / (double)pool->threads};
}
