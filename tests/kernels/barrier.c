// What the pool adds to a parallel loop, in handing out its items and waiting for them.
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
        best = fmin(best, (tri_now() - start) / LOOPS);
    }
    tri_pool_destroy(pool);
    return best;
}

void time_barriers(void) {
    const double alone = seconds_a_loop(1);
    for (size_t threads = 2; threads <= tri_default_threads(); threads *= 2)
        printf("barrier, %zu threads: %.2f microseconds\n", threads,
               (seconds_a_loop(threads) - alone) * 1e6);
}
