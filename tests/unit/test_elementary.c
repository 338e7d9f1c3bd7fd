// The project's exp, log, sin and cos: close to libm's, and the very bits of the oracle's.
#include <math.h>

#include "base/elementary.h"
#include "base/random.h"
#include "kernel/kernel.h"
#include "oracle/arithmetic.h"
#include "support/check.h"

enum { SAMPLES = 50000 };

static double uniform(double low, double high) {
    static uint64_t state = 1;
    return low + (high - low) * ((double)(tri_random_next(&state) >> 11) * 0x1p-53);
}

static void assert_same_bits(double runtime, double oracle) {
    assert_memory_equal(&runtime, &oracle, sizeof runtime);
}

static void assert_near(double x, double got, double libm, double limit) {
    if (!(fabs(got - libm) <= limit)) fail_msg("at %a: %a, and libm gives %a", x, got, libm);
}

static void exp32_is_within_two_steps(void **state) {
    (void)state;
    for (size_t i = 0; i < SAMPLES; i++) {
        const float x = (float)(i % 2 ? uniform(-64, 88) : uniform(-1, 1));
        assert_near(x, tri_exp_f32(x), exp((double)x), 0x1p-23 * exp((double)x));
        assert_same_bits(tri_exp_f32(x), tri_oracle_exp32(x));
    }
}

static void exp32_at_its_edges(void **state) {
    (void)state;
    assert_true(tri_exp_f32(0) == 1);
    assert_true(isnormal(tri_exp_f32(-64)));
    assert_true(tri_exp_f32(nextafterf(-64, -65)) == 0);
    assert_true(tri_exp_f32(-INFINITY) == 0);
    assert_true(isfinite(tri_exp_f32(88)));
    assert_true(tri_exp_f32(INFINITY) == tri_exp_f32(88));
}

static void exp64_is_within_four_steps(void **state) {
    (void)state;
    for (size_t i = 0; i < SAMPLES; i++) {
        const double x = i % 2 ? uniform(-700, 700) : uniform(-1, 1);
        assert_near(x, tri_exp(x), exp(x), 0x1p-51 * exp(x));
        assert_same_bits(tri_exp(x), tri_oracle_exp64(x));
    }
    assert_true(tri_exp(0) == 1);
    assert_true(tri_exp(-700.5) == 0);
    assert_true(isinf(tri_exp(700.5)));
}

static void log64_is_within_eight_steps(void **state) {
    (void)state;
    for (size_t i = 0; i < SAMPLES; i++) {
        const double x = i % 2 ? exp(uniform(-700, 700)) : uniform(0.5, 2);
        assert_near(x, tri_log(x), log(x), 0x1p-50 * fabs(log(x)));
        assert_same_bits(tri_log(x), tri_oracle_log64(x));
    }
    assert_true(tri_log(1) == 0);
}

static void sincos64_holds_up_to_the_largest_angle(void **state) {
    (void)state;
    for (size_t i = 0; i < SAMPLES; i++) {
        const double x = uniform(0, ldexp(1, (int)(i % 31)));
        double sine, cosine, oracle_sine, oracle_cosine;
        tri_sincos(x, &sine, &cosine);
        tri_oracle_sincos64(x, &oracle_sine, &oracle_cosine);
        assert_near(x, sine, sin(x), 0x1p-51);
        assert_near(x, cosine, cos(x), 0x1p-51);
        assert_same_bits(sine, oracle_sine);
        assert_same_bits(cosine, oracle_cosine);
    }
}

static void the_oracle_rounds_to_the_same_f16(void **state) {
    (void)state;
    for (size_t i = 0; i < SAMPLES; i++) {
        // Twelve significant bits, so that half of them are ties.
        const float x = (float)ldexp(rint(uniform(-4096, 4096)), (int)(i % 46) - 39);
        const uint16_t half = tri_f16_narrow(x);
        float widened = 0;
        tri_oracle_widen_row(&(tri_dense){&half, TRI_F16, 1, 1}, 0, &widened);
        assert_same_bits(tri_f16_widen(half), tri_oracle_nearest_f16(x));
        assert_same_bits(tri_f16_widen(half), widened);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(exp32_is_within_two_steps),
        cmocka_unit_test(exp32_at_its_edges),
        cmocka_unit_test(exp64_is_within_four_steps),
        cmocka_unit_test(log64_is_within_eight_steps),
        cmocka_unit_test(sincos64_holds_up_to_the_largest_angle),
        cmocka_unit_test(the_oracle_rounds_to_the_same_f16),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
