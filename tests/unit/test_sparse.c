// The jobs that skip zeros: their sums, and what they deliver, however the threads cut them.
#include <stdatomic.h>

#include "backend/cpu/sparse.h"
#include "base/random.h"
#include "support/check.h"

// Neither ends on a tile.
enum { HIDDEN = 1000, FFN = 3001, HIDDEN_BEATS = 16, FFN_BEATS = 47, MOST_THREADS = 20 };

static tri_beat beats[2][FFN * HIDDEN_BEATS];
static const tri_ternary GATE = {beats[0], FFN, HIDDEN, .scale = 1};
static const tri_ternary UP = {beats[1], FFN, HIDDEN, .scale = 1};
static const tri_ternary DOWN = {NULL, HIDDEN, FFN, .scale = 1}; // whose transpose is UP

typedef struct rig {
    tri_pool *pool;
    tri_sparse *sparse;
    bool finite;
    int8_t codes[FFN_BEATS * TRI_BEAT_COLS];
    tri_codes input;
    bool made_codes[MOST_THREADS];
    int32_t sums[2][FFN];
    atomic_int deliveries[2][FFN], without_codes;
} rig;

static rig r;
static uint64_t seed = 1;

static const tri_codes *make_codes(void *context, size_t worker) {
    (void)context;
    r.made_codes[worker] = true;
    return r.finite ? &r.input : NULL;
}

static void deliver(void *context, size_t product, tri_piece piece, size_t worker) {
    (void)context;
    r.without_codes += !r.made_codes[worker];
    for (size_t row = piece.rows.first; row < piece.rows.end; row++) r.deliveries[product][row]++;
}

static const tri_fusion FUSION = {make_codes, deliver, NULL};
static const tri_product PRODUCTS[] = {
    {&GATE, .sums = r.sums[0]}, {&UP, .sums = r.sums[1]}, {&DOWN, .sums = r.sums[0]}};

static int trit(const tri_ternary *matrix, size_t row, size_t col) {
    return tri_trit_at(matrix->beats + row * HIDDEN_BEATS, col);
}

// The gate's weights are +1 more often than -1, so positive codes leave it few zeros.
static int make_matrices(void **state) {
    (void)state;
    for (size_t m = 0; m < 2; m++)
        for (size_t i = 0; i < (size_t)FFN * HIDDEN; i++) {
            const int value = (int)(tri_random_next(&seed) % (m ? 3 : 4)) - 1;
            tri_trit_set(beats[m] + i / HIDDEN * HIDDEN_BEATS, i % HIDDEN, value);
        }
    return 0;
}

// Half of the codes are 0, and the others come in pairs: a code, and `sign` times it.
static void begin_job(size_t cols, int sign, bool finite) {
    r = (rig){.pool = r.pool, .sparse = r.sparse, .finite = finite};
    r.input = (tri_codes){.values = r.codes, .tokens = 1, .stride = sizeof r.codes};
    memset(r.sums, 0x55, sizeof r.sums);
    for (size_t col = 0; col + 1 < cols; col += 2) {
        const uint64_t bits = tri_random_next(&seed);
        r.codes[col] = (int8_t)(bits >> 63 ? bits % 128 : 0);
        r.codes[col + 1] = (int8_t)(sign * r.codes[col]);
    }
}

static void assert_delivered(size_t product, size_t rows) {
    for (size_t row = 0; row < FFN; row++) assert_int_equal(r.deliveries[product][row], row < rows);
    assert_int_equal(r.without_codes, 0);
}

static size_t check_gate_and_up(int sign) {
    begin_job(HIDDEN, sign, true);
    const size_t skipped = tri_sparse_gate_and_up(r.sparse, PRODUCTS, &FUSION);
    size_t closed = 0, left_zero = 0;
    for (size_t row = 0; row < FFN; row++) {
        int32_t gate = 0, up = 0;
        for (size_t col = 0; col < HIDDEN; col++) {
            gate += trit(&GATE, row, col) * r.codes[col];
            up += trit(&UP, row, col) * r.codes[col];
        }
        assert_int_equal(r.sums[0][row], gate);
        assert_true(r.sums[1][row] == up || (gate <= 0 && r.sums[1][row] == 0));
        closed += gate <= 0;
        left_zero += r.sums[1][row] != up;
    }
    assert_in_range(skipped, left_zero, closed);
    assert_delivered(0, FFN);
    assert_delivered(1, FFN);
    return skipped;
}

static void check_down(void) {
    begin_job(FFN, -1, true);
    const size_t skipped = tri_sparse_down(r.sparse, &PRODUCTS[2], &UP, &FUSION);
    size_t zeros = 0;
    for (size_t col = 0; col < FFN; col++) zeros += r.codes[col] == 0;
    assert_int_equal(skipped, zeros);
    for (size_t row = 0; row < HIDDEN; row++) {
        int32_t sum = 0;
        for (size_t col = 0; col < FFN; col++) sum += trit(&UP, col, row) * r.codes[col];
        assert_int_equal(r.sums[0][row], sum);
    }
    assert_int_equal(r.sums[0][HIDDEN], 0x55555555);
    assert_delivered(0, HIDDEN);
}

static void check_input_that_is_not_finite(void) {
    begin_job(FFN, -1, false);
    assert_int_equal(tri_sparse_gate_and_up(r.sparse, PRODUCTS, &FUSION), 0);
    assert_int_equal(tri_sparse_down(r.sparse, &PRODUCTS[2], &UP, &FUSION), 0);
    assert_delivered(0, 0);
}

static void any_threads_and_teams_give_the_same_sums(void **state) {
    (void)state;
    static const size_t threads[] = {1, 2, 3, 7, MOST_THREADS};
    const tri_kernels *kernels;
    assert_ok(tri_kernels_find(NULL, &kernels, &test_error));
    if (!kernels->sparse) kernels = tri_kernels_at(0);
    for (size_t i = 0; i < TRI_COUNT(threads); i++) {
        assert_ok(
            tri_pool_create_for((tri_topology){.nodes = 3}, threads[i], &r.pool, &test_error));
        r.sparse = tri_sparse_create(kernels, r.pool, FFN);
        assert_non_null(r.sparse);
        assert_in_range(check_gate_and_up(-1), FFN / 3, 2 * FFN / 3);
        check_down();
        check_input_that_is_not_finite();
        assert_int_equal(check_gate_and_up(+1), 0);
        check_down();
        tri_sparse_destroy(r.sparse);
        tri_pool_destroy(r.pool);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(any_threads_and_teams_give_the_same_sums)};
    return cmocka_run_group_tests(tests, make_matrices, NULL);
}
