// The screen's bounds hold, are tight enough to be of use, and are checked.
#include <math.h>
#include <stdlib.h>

#include "model/engine.h"
#include "support/check.h"
#include "support/head_rig.h"
#include "support/made_up_head.h"

enum { ROWS = 700, MAX_COLS = 1100 };

static float states[TRI_SCREEN_MAX_QUERIES * MAX_COLS];
static float estimates[TRI_SCREEN_MAX_QUERIES * ROWS];
static float exact[TRI_SCREEN_MAX_QUERIES * ROWS];

// Checks every row at both stages. Returns the largest share of a margin that an error used up.
static double check_bounds(head_rig *rig, size_t count) {
    tri_screen_scanner *scanner = &rig->chooser->logits.scanner;
    assert_true(tri_screen_scan(scanner, states, count, estimates));
    assert_ok(tri_head_logits(&rig->engine, states, count, exact, &test_error));
    uint32_t rows[ROWS];
    for (uint32_t row = 0; row < ROWS; row++) rows[row] = row;
    static float together[TRI_COUNT(estimates)];
    const size_t first = count / 2;
    memcpy(together, estimates, sizeof together);
    tri_screen_refine_all(scanner, first, together);
    assert_memory_equal(together, estimates, first * ROWS * sizeof *together);

    double tightest = 0;
    for (size_t q = 0; q < count; q++)
        for (size_t stage = 0; stage < TRI_SCREEN_STAGES; stage++) {
            float *own = estimates + q * ROWS;
            if (stage > 0) tri_screen_refine(scanner, q, rows, ROWS, own);
            for (size_t row = 0; row < ROWS; row++) {
                const float margin =
                    tri_screen_margin(scanner->screen, &scanner->queries[q], stage, row);
                assert_true(exact[q * ROWS + row] <= own[row] + margin);
                assert_true(exact[q * ROWS + row] >= own[row] - margin);
                tightest = fmax(tightest, fabsf(exact[q * ROWS + row] - own[row]) / margin);
            }
        }
    assert_memory_equal(together + first * ROWS, estimates + first * ROWS,
                        (count - first) * ROWS * sizeof *together);
    return tightest;
}

static void bounds_hold_for_every_kind_of_head_and_state(void **unused) {
    (void)unused;
    static const size_t widths[] = {3, 100, 512, MAX_COLS};
    uint64_t random = 1;
    for (size_t w = 0; w < TRI_COUNT(widths); w++)
        for (head_kind kind = 0; kind < HEAD_KINDS; kind++) {
            const size_t cols = widths[w];
            const tri_dense head = make_up_head(kind, (tri_float_type)((w + kind) % 3), ROWS, cols);
            head_rig rig;
            head_rig_open(&rig, head, 1);
            assert_ok(tri_screen_verify(&rig.weights.screen, &head, NULL, &test_error));
            for (state_kind state = 0; state < STATE_KINDS; state++) {
                for (size_t i = 0; i < 4; i++)
                    make_up_state(state, &random, cols, states + i * cols);
                check_bounds(&rig, 1);
                check_bounds(&rig, 4);
            }
            head_rig_close(&rig);
            free_head(head);
        }
}

// A random state uses a small part of a margin; one that points along a residual uses nearly all.
static void a_state_along_a_residual_meets_the_bound(void **unused) {
    (void)unused;
    enum { COLS = 200, VICTIM = 9 };
    const tri_dense head = make_up_head(HEAD_GAUSSIAN, TRI_F32, ROWS, COLS);
    head_rig rig;
    head_rig_open(&rig, head, 1);
    const tri_screen *screen = &rig.weights.screen;
    float along[COLS];
    for (size_t col = 0; col < COLS; col++) { // a one-hot state reads one weight's error
        memset(states, 0, COLS * sizeof *states);
        states[col] = 1;
        assert_true(tri_screen_scan(&rig.chooser->logits.scanner, states, 1, estimates));
        const float error =
            tri_float_at(head.values, TRI_F32, VICTIM * COLS + col) - estimates[VICTIM];
        along[col] = error / screen->column_scale[col] / screen->column_scale[col];
    }
    memcpy(states, along, sizeof along);
    assert_true(check_bounds(&rig, 1) > 0.95);
    assert_int_equal(rig.chooser->logits.scanner.digit_count, 2);

    // Its signs alone are even enough for one digit.
    for (size_t i = 0; i < TRI_SCREEN_MAX_QUERIES * COLS; i++)
        states[i] = copysignf(1, along[i % COLS]);
    assert_true(check_bounds(&rig, TRI_SCREEN_MAX_QUERIES) > 0.7);
    assert_int_equal(rig.chooser->logits.scanner.digit_count, 1);
    head_rig_close(&rig);
    free_head(head);
}

static void each_stage_leaves_little_of_a_row(void **unused) {
    (void)unused;
    const tri_dense head = make_up_head(HEAD_GAUSSIAN, TRI_BF16, ROWS, MAX_COLS);
    head_rig rig;
    head_rig_open(&rig, head, 1);
    const tri_screen *screen = &rig.weights.screen;
    for (size_t row = 0; row < ROWS; row++) {
        assert_true(screen->stages[0].residual_norm[row] < 0.065 * screen->row_norm[row]);
        assert_true(screen->stages[1].residual_norm[row] < 0.03 * screen->row_norm[row]);
    }
    head_rig_close(&rig);
    free_head(head);
}

static void the_bytes_do_not_depend_on_the_threads(void **unused) {
    (void)unused;
    const tri_dense head = make_up_head(HEAD_OUTLIERS, TRI_F16, ROWS, 300);
    head_rig one;
    head_rig three;
    head_rig_open(&one, head, 1);
    head_rig_open(&three, head, 3);
    for (tri_screen_part part = 0; part < TRI_SCREEN_PARTS; part++) {
        const tri_screen_tensor tensor = tri_screen_describe(part, head.rows, head.cols);
        assert_memory_equal(one.parts[part], three.parts[part], tensor.rows * tensor.row_bytes);
    }
    head_rig_close(&one);
    head_rig_close(&three);
    free_head(head);
}

static void verify_catches_each_false_number_and_code(void **unused) {
    (void)unused;
    const tri_dense head = make_up_head(HEAD_GAUSSIAN, TRI_BF16, ROWS, 100);
    head_rig rig;
    head_rig_open(&rig, head, 2);
    const tri_screen *screen = &rig.weights.screen;
    for (size_t fact = 0; fact < TRI_SCREEN_ROW_STATS; fact++) {
        float *number = (float *)rig.parts[TRI_SCREEN_ROWS] + fact * ROWS + 333;
        const float true_value = *number;
        *number *= 0.8F;
        assert_fails(tri_screen_verify(screen, &head, rig.engine.pool, &test_error),
                     TRITIUM_BAD_FILE, "row 333 ");
        *number = true_value;
    }
    uint8_t *codes = rig.parts[TRI_SCREEN_FINE];
    codes[tri_screen_row_bytes(100, 4) * 650] ^= 8;
    assert_fails(tri_screen_verify(screen, &head, NULL, &test_error), TRITIUM_BAD_FILE, "row 650 ");
    head_rig_close(&rig);
    free_head(head);
}

static void binding_refuses_numbers_out_of_range(void **unused) {
    (void)unused;
    const tri_dense head = make_up_head(HEAD_GAUSSIAN, TRI_BF16, ROWS, 10);
    head_rig rig;
    head_rig_open(&rig, head, 1);
    const void *const *parts = (const void *const *)rig.parts;
    tri_screen screen;
    static const float bad[] = {NAN, INFINITY, -1, 1e20F};
    for (size_t i = 0; i < TRI_COUNT(bad) * TRI_SCREEN_ROW_STATS; i++) {
        float *number = (float *)rig.parts[TRI_SCREEN_ROWS] + i / TRI_COUNT(bad) * ROWS + 7;
        const float true_value = *number;
        *number = bad[i % TRI_COUNT(bad)];
        assert_fails(tri_screen_bind(parts, ROWS, 10, &screen, &test_error), TRITIUM_BAD_FILE,
                     "row 7 ");
        *number = true_value;
    }
    ((float *)rig.parts[TRI_SCREEN_COLUMNS])[10 + 4] = 0;
    assert_fails(tri_screen_bind(parts, ROWS, 10, &screen, &test_error), TRITIUM_BAD_FILE,
                 "column 4 ");
    head_rig_close(&rig);
    free_head(head);
}

static void choosing_catches_a_logit_above_its_ceiling(void **unused) {
    (void)unused;
    const tri_dense head = make_up_head(HEAD_GAUSSIAN, TRI_BF16, ROWS, 100);
    head_rig rig;
    head_rig_open(&rig, head, 1);
    float *facts = rig.parts[TRI_SCREEN_ROWS];
    memset(facts + 2 * ROWS, 0, sizeof *facts * 2 * ROWS); // "stage 0 makes no error"
    uint64_t random = 2;
    make_up_state(STATE_GAUSSIAN, &random, 100, states);
    tri_chooser *chooser = rig.chooser;
    const tritium_generation_options options = plain_sampling();
    tritium_token token;
    assert_ok(tri_logits_load(&chooser->logits, states, 1, false, &test_error));
    assert_fails(tri_choose(chooser, 0, &options, &(tri_history){0}, NULL, &token, &test_error),
                 TRITIUM_BAD_FILE, "screen is damaged");
    head_rig_close(&rig);
    free_head(head);
}

static void a_state_beyond_the_proof_gets_the_full_head(void **unused) {
    (void)unused;
    const tri_dense head = make_up_head(HEAD_GAUSSIAN, TRI_BF16, ROWS, 10);
    head_rig rig;
    head_rig_open(&rig, head, 1);
    tri_logits *logits = &rig.chooser->logits;
    memset(states, 0, sizeof states);
    states[3] = 1e20F;
    assert_ok(tri_logits_load(logits, states, 1, false, &test_error));
    assert_false(logits->screened);
    states[3] = NAN;
    assert_fails(tri_logits_load(logits, states, 1, false, &test_error), TRITIUM_OVERFLOW,
                 "not finite");
    head_rig_close(&rig);
    free_head(head);
}

static void a_head_that_is_not_finite_is_refused(void **unused) {
    (void)unused;
    const float values[] = {1, 2, 3, 4, NAN, 6};
    const tri_dense head = {values, TRI_F32, 2, 3};
    const tri_head_source source = tri_head_source_of(&head);
    tri_screen_builder *builder;
    assert_fails(tri_screen_builder_create(&source, NULL, &builder, &test_error), TRITIUM_BAD_FILE,
                 "column 1 ");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(bounds_hold_for_every_kind_of_head_and_state),
        cmocka_unit_test(a_state_along_a_residual_meets_the_bound),
        cmocka_unit_test(each_stage_leaves_little_of_a_row),
        cmocka_unit_test(the_bytes_do_not_depend_on_the_threads),
        cmocka_unit_test(verify_catches_each_false_number_and_code),
        cmocka_unit_test(binding_refuses_numbers_out_of_range),
        cmocka_unit_test(choosing_catches_a_logit_above_its_ceiling),
        cmocka_unit_test(a_state_beyond_the_proof_gets_the_full_head),
        cmocka_unit_test(a_head_that_is_not_finite_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
