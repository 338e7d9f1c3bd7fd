// The pool's contract, and its life under stress. The counters are plain on purpose: under
// ThreadSanitizer they show that the pool orders what its tasks and its caller write.
#include <stdatomic.h>
#include <string.h>

#include "base/size.h"
#include "os/clock.h"
#include "os/cpu.h"
#include "os/pool.h"
#include "support/check.h"

enum { MAX_ITEMS = 5000 };

typedef struct counts {
    size_t count, threads;
    unsigned runs[MAX_ITEMS];
    size_t by_worker[TRI_MAX_THREADS];
    atomic_bool busy[TRI_MAX_THREADS];
    atomic_bool broken;
} counts;

static void count_item(void *context, size_t item, size_t worker) {
    counts *t = context;
    if (item >= t->count || worker >= t->threads ||
        atomic_exchange_explicit(&t->busy[worker], true, memory_order_relaxed)) {
        atomic_store(&t->broken, true);
        return;
    }
    t->runs[item]++;
    t->by_worker[worker]++;
    atomic_store_explicit(&t->busy[worker], false, memory_order_relaxed);
}

static void count_range(void *context, size_t first, size_t end, size_t worker) {
    for (size_t item = first; item < end; item++) count_item(context, item, worker);
}

static void assert_each_runs_once(tri_pool *pool, size_t count) {
    static counts t;
    t.count = count;
    t.threads = pool ? tri_pool_threads(pool) : 1;
    memset(t.runs, 0, count * sizeof *t.runs);
    memset(t.by_worker, 0, t.threads * sizeof *t.by_worker);
    if (count % 3 == 2)
        tri_pool_split(pool, count, count % 5, count_range, &t);
    else
        tri_pool_run(pool, count, count_item, &t);

    assert_false(atomic_load(&t.broken));
    size_t once = 0, total = 0;
    for (size_t item = 0; item < count; item++) once += t.runs[item] == 1;
    for (size_t worker = 0; worker < t.threads; worker++) total += t.by_worker[worker];
    assert_int_equal(once, count);
    assert_int_equal(total, count);
}

static tri_pool *pool_of(size_t threads) {
    tri_pool *pool = NULL;
    assert_ok(tri_pool_create(threads, &pool, &test_error));
    return pool;
}

static void each_item_runs_exactly_once(void **state) {
    (void)state;
    assert_each_runs_once(NULL, 100);
    for (size_t threads = 1; threads <= 7; threads++) {
        tri_pool *pool = pool_of(threads);
        assert_int_equal(tri_pool_threads(pool), threads);
        for (size_t count = 0; count <= 40; count++) assert_each_runs_once(pool, count);
        assert_each_runs_once(pool, MAX_ITEMS);
        tri_pool_destroy(pool);
    }
}

static void short_loops_follow_each_other_closely(void **state) {
    (void)state;
    tri_pool *pool = pool_of(3);
    for (size_t loop = 0; loop < 5000; loop++) assert_each_runs_once(pool, loop * 7 % 23);
    tri_pool_destroy(pool);
}

static void pools_come_and_go(void **state) {
    (void)state;
    for (size_t round = 0; round < 150; round++) {
        tri_pool *pool = pool_of(round % 5 + 1);
        for (size_t loop = 0; loop < round % 3; loop++) assert_each_runs_once(pool, 64);
        tri_pool_destroy(pool);
    }
    tri_pool_destroy(NULL);
}

static void more_threads_than_cores(void **state) {
    (void)state;
    tri_pool *pool = pool_of(tri_min(8 * tri_usable_cpus(), TRI_MAX_THREADS));
    for (size_t loop = 0; loop < 200; loop++) assert_each_runs_once(pool, loop);
    tri_pool_destroy(pool);
}

// Items wait for each other, and give up only long after any machine would have finished.
typedef struct meeting {
    atomic_size_t arrived;
    size_t expected;
    atomic_bool gave_up;
} meeting;

static void wait_for_all(meeting *m) {
    const double deadline = tri_now() + 60;
    while (atomic_load(&m->arrived) < m->expected && tri_now() < deadline) tri_sleep(1e-4);
    if (atomic_load(&m->arrived) < m->expected) atomic_store(&m->gave_up, true);
}

static void meet(void *context, size_t item, size_t worker) {
    (void)item, (void)worker;
    meeting *m = context;
    atomic_fetch_add(&m->arrived, 1);
    wait_for_all(m);
}

static void sleeping_threads_wake_for_the_next_loop(void **state) {
    (void)state;
    tri_pool *pool = pool_of(2);
    for (size_t round = 0; round < 3; round++) {
        tri_sleep(0.05);
        meeting m = {.expected = 2};
        tri_pool_run(pool, 2, meet, &m);
        assert_false(atomic_load(&m.gave_up));
    }
    tri_pool_destroy(pool);
}

static void stall_on_first(void *context, size_t item, size_t worker) {
    (void)worker;
    meeting *m = context;
    atomic_fetch_add(&m->arrived, 1);
    if (item == 0) wait_for_all(m);
}

static void a_stalled_thread_loses_its_items_to_the_others(void **state) {
    (void)state;
    tri_pool *pool = pool_of(3);
    meeting m = {.expected = 90};
    tri_pool_run(pool, m.expected, stall_on_first, &m);
    assert_false(atomic_load(&m.gave_up));
    tri_pool_destroy(pool);
}

static void teams_and_uneven_cores_run_each_item_once(void **state) {
    (void)state;
    for (size_t threads = 3; threads <= 24; threads += 7) {
        tri_pool *pool;
        assert_ok(tri_pool_create_for((tri_topology){3, 2}, threads, &pool, &test_error));
        assert_int_equal(tri_pool_teams(pool), threads < 6 ? 1 : 3);
        for (size_t count = 0; count <= 60; count++) assert_each_runs_once(pool, count);
        tri_pool_destroy(pool);
    }
}

enum { TEAMS = 2, MATES = 3, TEAM_ITEMS = 50 };

typedef struct roll_call {
    meeting all;
    atomic_bool present[TEAMS * MATES];
    size_t workers[TEAMS * TEAM_ITEMS];
} roll_call;

// The caller may stand in for a thread that has not turned up, so each first waits for the others.
// Then the first team is idle while the second has most of its items left.
static void note_worker(void *context, size_t item, size_t worker) {
    roll_call *call = context;
    if (!atomic_exchange(&call->present[worker], true)) meet(&call->all, item, worker);
    if (item >= TEAM_ITEMS) tri_sleep(5e-4);
    call->workers[item] = worker;
}

static void an_item_stays_with_its_team(void **state) {
    (void)state;
    tri_pool *pool;
    assert_ok(
        tri_pool_create_for((tri_topology){.nodes = TEAMS}, TEAMS * MATES, &pool, &test_error));
    roll_call call = {.all.expected = TEAMS * MATES};
    tri_pool_run(pool, TEAMS * TEAM_ITEMS, note_worker, &call);
    assert_false(atomic_load(&call.all.gave_up));
    for (size_t item = 0; item < TEAMS * TEAM_ITEMS; item++)
        assert_int_equal(call.workers[item] / MATES, item / TEAM_ITEMS);
    tri_pool_destroy(pool);
}

static void the_thread_count_has_a_default_and_a_limit(void **state) {
    (void)state;
    tri_pool *pool = pool_of(0);
    assert_int_equal(tri_pool_threads(pool), tri_default_threads());
    assert_in_range(tri_default_threads(), 1, tri_usable_cpus());
    tri_pool_destroy(pool);
    assert_fails(tri_pool_create(TRI_MAX_THREADS + 1, &pool, &test_error), TRITIUM_BAD_ARGUMENT,
                 "512");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_item_runs_exactly_once),
        cmocka_unit_test(short_loops_follow_each_other_closely),
        cmocka_unit_test(pools_come_and_go),
        cmocka_unit_test(more_threads_than_cores),
        cmocka_unit_test(sleeping_threads_wake_for_the_next_loop),
        cmocka_unit_test(a_stalled_thread_loses_its_items_to_the_others),
        cmocka_unit_test(teams_and_uneven_cores_run_each_item_once),
        cmocka_unit_test(an_item_stays_with_its_team),
        cmocka_unit_test(the_thread_count_has_a_default_and_a_limit),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
