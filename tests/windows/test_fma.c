// The fused multiply-add that replaces MinGW's, with and without the CPU's instruction.
#include <math.h>
#include <string.h>

#include "base/random.h"
#include "base/size.h"
#include "os/windows/fma.h"
#include "support/check.h"

// Each product lies halfway between two numbers, so the tiny addend decides.
static void there_is_one_rounding(void **state) {
    (void)state;
    assert_true(fmaf(0x1.001p0F, 0x1.001p0F, 0x1p-60F) == 0x1.002002p0F);
    assert_true(tri_emulated_fmaf(0x1.001p0F, 0x1.001p0F, 0x1p-60F) == 0x1.002002p0F);
    assert_true(fma(1 + 0x1p-26, 1 + 0x1p-27, 0x1p-200) == 1 + 0x3p-27 + 0x1p-52);
    assert_true(tri_emulated_fma(1 + 0x1p-26, 1 + 0x1p-27, 0x1p-200) == 1 + 0x3p-27 + 0x1p-52);
}

// Few bits make ties, and the range reaches subnormals and infinities.
static double draw(uint64_t *seed, unsigned digits, unsigned range) {
    static const double SPECIAL[] = {0.0, -0.0, INFINITY, -INFINITY};
    const uint64_t choice = tri_random_next(seed);
    if (choice % 64 < TRI_COUNT(SPECIAL)) return SPECIAL[choice % 64];
    const unsigned bits = 1 + (unsigned)(choice >> 8) % digits;
    if (choice & 64) range = digits;
    const int exponent = (int)((choice >> 40) % (2 * range)) - (int)(range + bits);
    const double magnitude = ldexp((double)(tri_random_next(seed) >> (64 - bits)), exponent);
    return choice & 128 ? -magnitude : magnitude;
}

static void assert_same(double emulated, double expected) {
    if (!isnan(emulated) || !isnan(expected)) assert_memory_equal(&emulated, &expected, 8);
}

static void the_emulation_equals_the_instruction(void **state) {
    (void)state;
    if (!__builtin_cpu_supports("fma")) skip();
    uint64_t seed = 1;
    for (int i = 0; i < 1000000; i++) {
        const double a = draw(&seed, 53, 1070), b = draw(&seed, 53, 1070),
                     c = draw(&seed, 53, 1070);
        assert_same(tri_emulated_fma(a, b, c), fma(a, b, c));
        const float x = (float)draw(&seed, 24, 150), y = (float)draw(&seed, 24, 150),
                    z = (float)draw(&seed, 24, 150);
        assert_same(tri_emulated_fmaf(x, y, z), fmaf(x, y, z));
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(there_is_one_rounding),
        cmocka_unit_test(the_emulation_equals_the_instruction),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
