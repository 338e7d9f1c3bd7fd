// The 16-bit storage types, against their definitions in libm's terms.
#include <math.h>

#include "base/float.h"
#include "support/check.h"

typedef struct format {
    int fraction_bits, bias;
    float (*widen)(uint16_t half);
    uint16_t (*narrow)(float value);
} format;

static const format FORMATS[] = {{10, 15, tri_f16_widen, tri_f16_narrow},
                                 {7, 127, tri_bf16_widen, tri_bf16_narrow}};

enum { SIGN = 0x8000 };

static unsigned infinity_of(const format *f) {
    return 0x7FFFU >> f->fraction_bits << f->fraction_bits;
}

// Infinity's bits give the power of two that would come next, which is where rounding looks.
static double value_of(const format *f, unsigned bits) {
    const int exponent = (int)(bits >> f->fraction_bits);
    const double fraction = ldexp(bits % (1U << f->fraction_bits), -f->fraction_bits);
    return exponent == 0 ? ldexp(fraction, 1 - f->bias) : ldexp(1 + fraction, exponent - f->bias);
}

static void every_half_widens_exactly_and_comes_back(void **state) {
    (void)state;
    for (const format *f = FORMATS; f < FORMATS + 2; f++) {
        for (unsigned bits = 0; bits <= infinity_of(f); bits++) {
            const float value = bits < infinity_of(f) ? (float)value_of(f, bits) : INFINITY;
            assert_int_equal(tri_f32_bits(f->widen((uint16_t)bits)), tri_f32_bits(value));
            assert_int_equal(tri_f32_bits(f->widen((uint16_t)(bits | SIGN))), tri_f32_bits(-value));
            assert_int_equal(f->narrow(value), bits);
            assert_int_equal(f->narrow(-value), bits | SIGN);
        }
    }
}

static void narrowing_rounds_to_nearest_and_ties_to_even(void **state) {
    (void)state;
    for (const format *f = FORMATS; f < FORMATS + 2; f++) {
        for (unsigned below = 0; below < infinity_of(f); below++) {
            const float tie = (float)((value_of(f, below) + value_of(f, below + 1)) / 2);
            assert_int_equal(f->narrow(nextafterf(tie, 0)), below);
            assert_int_equal(f->narrow(tie), below + below % 2);
            assert_int_equal(f->narrow(-tie), (below + below % 2) | SIGN);
            assert_int_equal(f->narrow(nextafterf(tie, INFINITY)), below + 1);
        }
    }
}

static void a_nan_stays_a_nan(void **state) {
    (void)state;
    static const uint32_t nans[] = {0x7F800001, 0x7FC00000, 0x7FFFFFFF, 0xFF800001, 0xFFFFFFFF};
    for (const format *f = FORMATS; f < FORMATS + 2; f++) {
        for (unsigned bits = infinity_of(f) + 1; bits < SIGN; bits++)
            assert_true(isnan(f->widen((uint16_t)bits)));
        for (size_t i = 0; i < 5; i++)
            assert_true(isnan(f->widen(f->narrow(tri_f32_from_bits(nans[i])))));
    }
}

static void the_residual_stream_does_not_fit_an_f16(void **state) {
    (void)state;
    assert_true(tri_f16_widen(tri_f16_narrow(65504.0F)) == 65504.0F);
    assert_true(isinf(tri_f16_widen(tri_f16_narrow(138000))));
    assert_true(isinf(tri_f16_widen(tri_f16_narrow(1.5e10F))));
}

static void elements_are_read_at_any_address(void **state) {
    (void)state;
    static const uint8_t bytes[] = {0, 0, 0, 0x80, 0x3F, 0, 0, 0, 0xC0};
    assert_true(tri_float_at(bytes + 1, TRI_F32, 1) == -2);
    assert_true(tri_float_at(bytes + 1, TRI_BF16, 1) == 1);
    assert_true(tri_float_at(bytes + 1, TRI_F16, 1) == 1.875F);
    assert_ptr_equal(tri_dense_row(&(tri_dense){bytes, TRI_F16, 2, 2}, 1), bytes + 4);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_half_widens_exactly_and_comes_back),
        cmocka_unit_test(narrowing_rounds_to_nearest_and_ties_to_even),
        cmocka_unit_test(a_nan_stays_a_nan),
        cmocka_unit_test(the_residual_stream_does_not_fit_an_f16),
        cmocka_unit_test(elements_are_read_at_any_address),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
