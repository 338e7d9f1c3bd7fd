// A loop is published as one range of items for each thread. It ends when its items are done, not
// when every thread has joined in, so a thread that is asleep or descheduled delays nobody.
#include "os/pool.h"

#include <fenv.h>
#include <math.h>
#include <stdatomic.h>

#include "base/error.h"
#include "base/memory.h"
#include "base/size.h"
#include "os/clock.h"
#include "os/thread.h"

// Longer than the gaps between the loops of a token, and between tokens; too short to notice.
static const double SPIN_SECONDS = 1e-3;
enum { SPINS_PER_YIELD = 256 };

// Speeds are measured over this much work, relative to the fastest thread's. One above SLOW counts
// as 1, since such differences are noise.
static const double SPEED_WINDOW_SECONDS = 0.03;
static const float SLOW = 0.7F, SLOWEST = 0.125F;

// A thread that runs out steals from at most this many others, so a loop's cost is linear in the
// threads.
enum { MAX_VICTIMS = 4 };

typedef struct worker {
    // The items not yet taken, as end << 32 | begin. The owner takes from the beginning, others
    // from the end. Whoever holds an item may read the pool's task, which cannot change meanwhile.
    _Alignas(TRI_CACHE_LINE) _Atomic uint64_t range;
    _Atomic uint64_t seen_epoch; // the last epoch that the owner has seen
    atomic_bool is_slow;         // written by the caller

    // Written by the owner, before it reports items as done.
    _Alignas(TRI_CACHE_LINE) double busy_seconds;
    double split_seconds, split_loops; // in this window; loops as fractions of their items

    _Alignas(TRI_CACHE_LINE) tri_pool *pool;
    tri_thread *thread;
    size_t team, team_start, team_size; // a team's workers are consecutive
    float speed;                        // from SLOWEST to 1; the caller's to use
} worker;

struct tri_pool {
    // Written by the caller only.
    _Alignas(TRI_CACHE_LINE) _Atomic uint64_t epoch; // counts loops
    tri_task_fn *task;                               // one of these two
    tri_range_fn *range_task;
    void *context;
    size_t count;
    atomic_size_t grain; // 0 when items go one at a time
    atomic_bool stopping;

    _Alignas(TRI_CACHE_LINE) size_t threads, started, teams, owners;
    size_t spins_per_yield;
    unsigned claim_shift; // a thread takes what it has left, shifted right by this

    _Alignas(TRI_CACHE_LINE) atomic_size_t unfinished; // items of the present loop

    _Alignas(TRI_CACHE_LINE) atomic_size_t sleepers;
    tri_mutex *mutex;
    tri_condition *wake;
    double parallel_seconds, window_seconds;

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

// ---- Taking items ----

// Returns how many it took, from `*first` on.
static size_t take(const tri_pool *pool, worker *from, bool is_owner, size_t *first) {
    uint64_t range = atomic_load_explicit(&from->range, memory_order_relaxed);
    for (;;) {
        const uint32_t begin = (uint32_t)range, end = (uint32_t)(range >> 32);
        if (begin == end) return 0;
        const size_t left = end - begin;
        const size_t grain = atomic_load_explicit(&pool->grain, memory_order_relaxed);
        uint64_t count = grain ? tri_max(left >> pool->claim_shift, grain) : 1;
        if (count + grain > left) count = left;
        const uint64_t rest = is_owner ? range + count : range - (count << 32);
        if (atomic_compare_exchange_weak_explicit(&from->range, &range, rest, memory_order_acquire,
                                                  memory_order_relaxed)) {
            *first = is_owner ? begin : end - count;
            return count;
        }
    }
}

// A claim may have been sized by an earlier loop's grain, so any loop must take several items.
static size_t drain(tri_pool *pool, size_t self, size_t from) {
    size_t done = 0;
    for (size_t first, count; (count = take(pool, &pool->workers[from], from == self, &first));) {
        if (pool->task)
            for (size_t i = first; i < first + count; i++) pool->task(pool->context, i, self);
        else
            pool->range_task(pool->context, first, first + count, self);
        done += count;
    }
    return done;
}

static void report(tri_pool *pool, worker *self, size_t done, double start) {
    if (done == 0) return;
    const double seconds = tri_now() - start;
    self->busy_seconds += seconds;
    if (pool->range_task) {
        self->split_seconds += seconds;
        self->split_loops += (double)done / (double)pool->count;
    }
    atomic_fetch_sub_explicit(&pool->unfinished, done, memory_order_release);
}

// A team's first thread steals from all the others, and each of those from a few that lie far
// apart. A slow thread steals nothing, since all would then wait for it.
static void work(tri_pool *pool, size_t index) {
    const double start = tri_now();
    worker *self = &pool->workers[index];
    const size_t place = index - self->team_start, others = self->team_size - 1;
    size_t victims = place == 0 ? others : tri_min(others, MAX_VICTIMS);
    if (atomic_load_explicit(&self->is_slow, memory_order_relaxed)) victims = 0;

    size_t done = drain(pool, index, index);
    for (size_t i = 0; i < victims; i++)
        done += drain(pool, index,
                      self->team_start + (place + 1 + i * others / victims) % self->team_size);
    report(pool, self, done, start);
}

// The caller runs the items of threads that are descheduled, or that no longer exist after a fork.
static void take_over_from_absent_workers(tri_pool *pool) {
    const double start = tri_now();
    const uint64_t epoch = atomic_load_explicit(&pool->epoch, memory_order_relaxed);
    size_t done = 0;
    for (size_t i = 1; i < pool->threads; i++)
        if (atomic_load_explicit(&pool->workers[i].seen_epoch, memory_order_relaxed) != epoch)
            done += drain(pool, 0, i);
    report(pool, pool->workers, done, start);
}

// ---- Sleeping and waking ----

// The sleeper counts itself and then reads the epoch; the caller does the reverse. Both are
// sequentially consistent, so one of them sees the other and no wake-up is lost.
static void sleep_past(tri_pool *pool, uint64_t seen) {
    tri_mutex_lock(pool->mutex);
    atomic_fetch_add(&pool->sleepers, 1);
    while (atomic_load(&pool->epoch) == seen) tri_condition_wait(pool->wake, pool->mutex, INFINITY);
    atomic_fetch_sub(&pool->sleepers, 1);
    tri_mutex_unlock(pool->mutex);
}

static void publish_loop(tri_pool *pool) {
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

static void worker_main(void *argument) {
    worker *self = argument;
    tri_pool *pool = self->pool;
    fesetenv(FE_DFL_ENV); // the host program may have changed rounding or flushed subnormals
    if (pool->teams > 1) tri_stay_on_node(self->team);
    for (uint64_t epoch = 0;;) {
        epoch = next_epoch(pool, epoch);
        if (atomic_load_explicit(&pool->stopping, memory_order_relaxed)) return;
        atomic_store_explicit(&self->seen_epoch, epoch, memory_order_relaxed);
        work(pool, (size_t)(self - pool->workers));
    }
}

// ---- Creating and destroying ----

static void form_teams(tri_pool *pool, tri_topology topology) {
    const size_t threads = pool->threads;
    pool->teams = threads >= 2 * topology.nodes ? tri_max(topology.nodes, 1) : 1;
    // Where a thread may move to an efficiency core at any time, it takes less at once.
    pool->claim_shift = topology.efficiency_cores ? 2 : 1;
    for (size_t team = 0; team < pool->teams; team++) {
        const size_t first = threads * team / pool->teams, end = threads * (team + 1) / pool->teams;
        for (worker *w = pool->workers + first; w < pool->workers + end; w++) {
            w->pool = pool;
            w->team = team;
            w->team_start = first;
            w->team_size = end - first;
            w->speed = 1;
        }
    }
}

tritium_status tri_pool_create(size_t threads, tri_pool **pool, tritium_error *error) {
    return tri_pool_create_for(threads == 1 ? (tri_topology){0} : tri_cpu_topology(), threads, pool,
                               error);
}

tritium_status tri_pool_create_for(tri_topology topology, size_t threads, tri_pool **pool_out,
                                   tritium_error *error) {
    *pool_out = NULL;
    if (threads > TRI_MAX_THREADS)
        return TRI_FAIL(error, TRITIUM_BAD_ARGUMENT, "%zu threads are too many; the most is %d",
                        threads, TRI_MAX_THREADS);
    if (threads == 0) threads = tri_min(tri_default_threads(), TRI_MAX_THREADS);
    tri_pool *pool = tri_alloc_aligned(1, sizeof *pool + threads * sizeof(worker));
    if (!pool) return TRI_NO_MEMORY(error, "the thread pool");
    pool->threads = threads;
    pool->owners = 1;
    form_teams(pool, topology);
    pool->spins_per_yield = threads > tri_usable_cpus() ? 1 : SPINS_PER_YIELD;
    pool->mutex = tri_mutex_create();
    pool->wake = tri_condition_create();
    if (!pool->mutex || !pool->wake) {
        tri_pool_destroy(pool);
        return TRI_NO_MEMORY(error, "the thread pool");
    }

    for (pool->started = 1; pool->started < threads; pool->started++) {
        worker *next = &pool->workers[pool->started];
        const tritium_status status = tri_thread_start(worker_main, next, &next->thread, error);
        if (status == TRITIUM_OK) continue;
        tri_pool_destroy(pool);
        tri_error_prefix(error, "cannot start %zu threads; use fewer", threads);
        return status;
    }
    *pool_out = pool;
    return TRITIUM_OK;
}

tri_pool *tri_pool_retain(tri_pool *pool) {
    pool->owners++;
    return pool;
}

void tri_pool_destroy(tri_pool *pool) {
    if (!pool || --pool->owners > 0) return;
    atomic_store_explicit(&pool->stopping, true, memory_order_relaxed);
    publish_loop(pool);
    for (size_t i = 1; i < pool->started; i++) tri_thread_join(pool->workers[i].thread);
    tri_condition_destroy(pool->wake);
    tri_mutex_destroy(pool->mutex);
    tri_free_aligned(pool);
}

size_t tri_pool_threads(const tri_pool *pool) {
    return pool ? pool->threads : 1;
}

size_t tri_pool_teams(const tri_pool *pool) {
    return pool ? pool->teams : 1;
}

// ---- A loop ----

static double measured_speed(const worker *w) {
    return w->split_seconds > 0 ? w->split_loops / w->split_seconds : 0;
}

// A thread that has done nothing keeps its speed.
static void update_speeds(tri_pool *pool) {
    double fastest = 0;
    for (size_t i = 0; i < pool->threads; i++)
        fastest = fmax(fastest, measured_speed(&pool->workers[i]));
    for (worker *w = pool->workers; w < pool->workers + pool->threads; w++) {
        if (w->split_seconds == 0) continue;
        const float speed = (float)(measured_speed(w) / fastest);
        w->speed = speed < SLOW ? fmaxf(speed, SLOWEST) : 1;
        atomic_store_explicit(&w->is_slow, speed < SLOW, memory_order_relaxed);
        w->split_seconds = w->split_loops = 0;
    }
    pool->window_seconds = 0;
}

// Shares are rounded up, so that the caller, who is surely awake, has the first item.
static void distribute(tri_pool *pool, size_t count) {
    for (size_t first = 0; first < pool->threads; first += pool->workers[first].team_size) {
        worker *team = &pool->workers[first];
        const uint64_t start = tri_ceil_div(count * team->team, pool->teams);
        const uint64_t size = tri_ceil_div(count * (team->team + 1), pool->teams) - start;
        double total = 0, so_far = 0;
        for (size_t i = 0; i < team->team_size; i++) total += team[i].speed;
        for (uint64_t i = 0, begin = start; i < team->team_size; i++) {
            so_far += team[i].speed;
            const uint64_t end = start + (uint64_t)ceil((double)size * (so_far / total));
            atomic_store_explicit(&team[i].range, end << 32 | begin, memory_order_release);
            begin = end;
        }
    }
}

// Returns the seconds that it took.
static double run_loop(tri_pool *pool, size_t count, size_t grain, void *context) {
    const double start = tri_now();
    pool->context = context;
    pool->count = count;
    atomic_store_explicit(&pool->grain, grain, memory_order_relaxed);
    atomic_store_explicit(&pool->unfinished, count, memory_order_relaxed);
    distribute(pool, count);
    publish_loop(pool);

    work(pool, 0);
    for (size_t spins = 1; atomic_load_explicit(&pool->unfinished, memory_order_acquire); spins++) {
        spin_once(pool, spins);
        if (spins % SPINS_PER_YIELD == 0 && tri_now() > start + SPIN_SECONDS)
            take_over_from_absent_workers(pool);
    }
    const double seconds = tri_now() - start;
    pool->parallel_seconds += seconds;
    return seconds;
}

void tri_pool_run(tri_pool *pool, size_t count, tri_task_fn *task, void *context) {
    tri_pool_share(count > 1 ? pool : NULL, count, task, context);
}

void tri_pool_share(tri_pool *pool, size_t count, tri_task_fn *task, void *context) {
    if (!pool) {
        for (size_t item = 0; item < count; item++) task(context, item, 0);
        return;
    }
    pool->task = task;
    pool->range_task = NULL;
    run_loop(pool, count, 0, context);
}

void tri_pool_split(tri_pool *pool, size_t count, size_t grain, tri_range_fn *task, void *context) {
    if (!pool) {
        if (count > 0) task(context, 0, count, 0);
        return;
    }
    pool->task = NULL;
    pool->range_task = task;
    pool->window_seconds +=
        run_loop(pool, count, tri_max(pool->threads > 1 ? grain : count, 1), context);
    if (pool->window_seconds > SPEED_WINDOW_SECONDS) update_speeds(pool);
}

tri_pool_usage tri_pool_usage_so_far(const tri_pool *pool) {
    double busy_seconds = 0;
    for (size_t i = 0; i < pool->threads; i++) busy_seconds += pool->workers[i].busy_seconds;
    return (tri_pool_usage){.loops = atomic_load_explicit(&pool->epoch, memory_order_relaxed),
                            .parallel_seconds = pool->parallel_seconds,
                            .waiting_seconds =
                                pool->parallel_seconds - busy_seconds / (double)pool->threads};
}
