// What the pool adds to a parallel loop, in handing out its items and waiting for them, and what
// it makes of a thread that is slower than the others.
#include <math.h>
#include <stdio.h>

#include "kernels/harness.h"
#include "os/clock.h"
#include "os/cpu.h"
#include "os/pool.h"

enum { LOOPS = 2000, ROUNDS = 9 };

// Long enough that every thread turns up for its item.
static const double ITEM_SECONDS = 5e-6;

static void stay_busy(void *context, size_t item, size_t worker) {
    (void)context, (void)item, (void)worker;
    for (const double end = tri_now() + ITEM_SECONDS; tri_now() < end;) continue;
}

static double seconds_a_loop(size_t threads) {
    tri_pool *pool;
    assert_int_equal(tri_pool_create(threads, &pool, NULL), TRITIUM_OK);
    double best = INFINITY;
    for (size_t round = 0; round < ROUNDS; round++) {
        const double start = tri_now();
        for (size_t i = 0; i < LOOPS; i++) tri_pool_run(pool, threads, stay_busy, NULL);
        best = fmin(best, (tri_now() - start) / (double)LOOPS);
    }
    tri_pool_destroy(pool);
    return best;
}

enum { TILES = 400, GRAIN = 3, UNEVEN_LOOPS = 1500 };

// A product of 200 microseconds for a fast thread. The second takes `*context` times as long.
static void stream_tiles(void *context, size_t first, size_t end, size_t worker) {
    const double slowness = worker == 1 ? *(const double *)context : 1;
    for (const double until = tri_now() + (double)(end - first) * 0.5e-6 * slowness;
         tri_now() < until;)
        continue;
}

static double seconds_a_product(size_t threads, double slowness) {
    tri_pool *pool;
    assert_int_equal(tri_pool_create(threads, &pool, NULL), TRITIUM_OK);
    double best = INFINITY;
    for (size_t round = 0; round < 3; round++) {
        const double start = tri_now();
        for (size_t i = 0; i < UNEVEN_LOOPS; i++)
            tri_pool_split(pool, TILES, GRAIN, stream_tiles, &slowness);
        best = fmin(best, (tri_now() - start) / (double)UNEVEN_LOOPS);
    }
    tri_pool_destroy(pool);
    return best;
}

static void time_a_slow_thread(void) {
    const double alone = seconds_a_product(1, 1);
    for (unsigned slowness = 1; slowness <= 8; slowness *= 2)
        printf("a second thread at 1/%u of the speed: %.2f times one thread, of %.2f possible\n",
               slowness, alone / seconds_a_product(2, slowness), 1 + 1.0 / slowness);
}

void time_barriers(void) {
    time_a_slow_thread();
    const double alone = seconds_a_loop(1);
    for (size_t threads = 2; threads <= tri_default_threads(); threads *= 2)
        printf("barrier, %zu threads: %.2f microseconds\n", threads,
               (seconds_a_loop(threads) - alone) * 1e6);
}
