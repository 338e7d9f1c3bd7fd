// The simulated core behind the backend interface, against the oracle.
#include "support/check.h"
#include "support/products.h"

typedef struct rig {
    tri_pool *pool;
    tri_multiplier *backend;
} rig;

// Skips the test in a build that lacks the core, once it has been refused with the way out.
static rig open_rig(size_t threads) {
    rig made = {0};
#ifndef TRITIUM_HAS_RTL
    assert_fails(
        tri_multiplier_create("rtl", &(tri_multiplier_setup){0}, &made.backend, &test_error),
        TRITIUM_UNSUPPORTED, "Verilator");
    skip();
#endif
    assert_ok(tri_pool_create(threads, &made.pool, &test_error));
    const tri_multiplier_setup setup = {.pool = made.pool};
    assert_ok(tri_multiplier_create("rtl", &setup, &made.backend, &test_error));
    return made;
}

static void close_rig(rig *done) {
    done->backend->destroy(done->backend);
    tri_pool_destroy(done->pool);
}

// Multiplies matrices of these heights (0 for none) in one call, and gives the cycles that it took.
static uint64_t check_grouped(tri_multiplier *backend, size_t tokens, size_t cols, size_t group,
                              const size_t heights[TRI_MAX_PRODUCTS]) {
    random_products random;
    random_products_make(&random, tokens, cols, group, heights);
    const uint64_t cycles = random_products_check(&random, backend);
    random_products_free(&random);
    return cycles;
}

static uint64_t check_products(tri_multiplier *backend, size_t tokens, size_t cols,
                               const size_t heights[TRI_MAX_PRODUCTS]) {
    return check_grouped(backend, tokens, cols, 0, heights);
}

static void any_width_is_exact_even_beyond_the_cores_memory(void **state) {
    (void)state;
    static const size_t widths[] = {1, 63, 64, 65, 200, 6912, 8191, 8192, 8193, TRI_MAX_COLS};
    rig core = open_rig(1);
    for (size_t i = 0; i < TRI_COUNT(widths); i++)
        check_products(core.backend, 2, widths[i], (size_t[]){3, 1, 2});
    close_rig(&core);
}

static void groups_are_exact_and_cost_no_cycle(void **state) {
    (void)state;
    static const size_t widths[] = {100, 256, 8192 + 128};
    const size_t heights[] = {3, 18, 1};
    rig core = open_rig(2);
    for (size_t i = 0; i < TRI_COUNT(widths); i++)
        for (size_t group = 64; group <= 128; group += 64)
            assert_int_equal(check_grouped(core.backend, 2, widths[i], group, heights),
                             check_products(core.backend, 2, widths[i], heights));
    check_grouped(core.backend, 1, 128, 64, (size_t[]){520, 0, 0});
    close_rig(&core);
}

static void cycles_are_one_cores_whatever_the_threads(void **state) {
    (void)state;
    // Each token is 1538 rows of 3 beats in 5 jobs. A job adds 3 cycles of loading and 12 more.
    for (size_t threads = 1; threads <= 3; threads++) {
        rig core = open_rig(threads);
        assert_int_equal(check_products(core.backend, 2, 130, (size_t[]){513, 1, 1024}),
                         2 * (1538 * 3 + 5 * (3 + 12)));
        close_rig(&core);
    }
}

// A token of BitNet 2B4T is this layer 30 times.
static void a_2b4t_layer_sustains_99_beats_in_100_cycles(void **state) {
    (void)state;
    const uint64_t beats = (2560 * (2560 + 640 + 640 + 2560 + 2 * 6912) + 6912 * 2560) / 64;
    rig core = open_rig(2);
    const uint64_t cycles = check_products(core.backend, 1, 2560, (size_t[]){2560, 640, 640}) +
                            check_products(core.backend, 1, 2560, (size_t[]){2560, 0, 0}) +
                            check_products(core.backend, 1, 2560, (size_t[]){6912, 6912, 0}) +
                            check_products(core.backend, 1, 6912, (size_t[]){2560, 0, 0});
    assert_in_range(cycles, beats, beats * 100 / 99);
    close_rig(&core);
}

static void an_invalid_code_is_named_and_then_forgotten(void **state) {
    (void)state;
    static const tri_beat beats[] = {{.pos = 1}, {.pos = 6, .neg = 4}};
    static const int8_t codes[TRI_BEAT_COLS];
    const tri_ternary matrix = {.beats = beats, .rows = 2, .cols = 3, .name = "damaged.weight"};
    int32_t sums[2];
    const tri_codes input = {.values = codes, .tokens = 1, .stride = TRI_BEAT_COLS};
    const tri_product product = {.weights = &matrix, .sums = sums};

    rig core = open_rig(1);
    assert_fails(core.backend->multiply(core.backend, &input, &product, 1, &test_error),
                 TRITIUM_BAD_FILE, "damaged.weight");
    check_products(core.backend, 1, 64, (size_t[]){2, 0, 0});
    close_rig(&core);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(any_width_is_exact_even_beyond_the_cores_memory),
        cmocka_unit_test(groups_are_exact_and_cost_no_cycle),
        cmocka_unit_test(cycles_are_one_cores_whatever_the_threads),
        cmocka_unit_test(a_2b4t_layer_sustains_99_beats_in_100_cycles),
        cmocka_unit_test(an_invalid_code_is_named_and_then_forgotten),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
