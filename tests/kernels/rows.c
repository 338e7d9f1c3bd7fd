// The operations on one token's row.
#include <float.h>
#include <math.h>

#include "kernels/row_operations.h"
#include "model/engine.h"

static const row_operation *named(const char *name) {
    size_t i = 0;
    while (strcmp(row_operation_at(i)->name, name) != 0) i++;
    return row_operation_at(i);
}

static const void *check(const row_operation *operation, const row_inputs *in) {
    return check_all_sets(operation->run, in, operation->type,
                          operation->count ? operation->count : in->n);
}

// Zero, subnormals, plain values, both ends of exp32, 2B4T's residual stream and its gated product.
static const float LIMITS[] = {0, 1e-39F, 1e-6F, 3, 120, 138000, 1.5e10F};
static const int32_t SUM_LIMITS[] = {0, 3, 5000, 128 * 2560, 128 * TRI_INTMLP_MAX_HIDDEN};

static void check_random(const row_operation *operation, size_t n, float limit) {
    if (operation->on_blocks) n = TRI_BEAT_COLS * (n % 32 + 1);
    const int32_t sum_limit = SUM_LIMITS[draw_between(0, TRI_COUNT(SUM_LIMITS) - 1)];
    const bool with_gain = draw_bits() % 3 != 0;
    begin_case("%s of %zu values up to %g and sums up to %d, %s gain", operation->name, n,
               (double)limit, sum_limit, with_gain ? "with" : "without");
    const row_inputs in = draw_row_inputs(n, limit, sum_limit, with_gain);
    check(operation, &in);
}

void rows_at_every_length_and_magnitude(void **state) {
    (void)state;
    static const size_t wide[] = {255, 256, 257, 2560, 6912, 8191};
    for (size_t i = 0; row_operation_at(i); i++) {
        for (size_t limit = 0; limit < TRI_COUNT(LIMITS); limit++) {
            for (size_t n = 1; n <= 130; n++)
                if (in_sample()) check_random(row_operation_at(i), n, LIMITS[limit]);
            for (size_t w = 0; w < TRI_COUNT(wide); w++)
                if (in_sample()) check_random(row_operation_at(i), wide[w], LIMITS[limit]);
            check_random(row_operation_at(i), 333, LIMITS[limit]);
        }
    }
    end_of_cases();
}

void rows_convolve_with_every_count_of_taps(void **state) {
    (void)state;
    for (size_t taps = 2; taps <= 8; taps++) {
        for (size_t n = 1; n <= 70; n += 3) {
            begin_case("%zu taps on %zu values", taps, n);
            row_inputs in = draw_row_inputs(n, 5, 0, false);
            draw_taps(&in, taps);
            check(named("convolve"), &in);
        }
    }
    end_of_cases();
}

// Column c of H is +-1 / sqrt(block), negative in the rows that share an odd number of bits with c.
static void check_hadamard_column(size_t block, size_t column) {
    begin_case("column %zu of a Hadamard matrix of %zu", column, block);
    const row_inputs in = draw_row_inputs(block, 0, 0, false);
    in.x[column] = 1;
    const float *got = check(named("hadamard"), &in), size = 1 / sqrtf((float)block);
    for (size_t row = 0; row < block; row++)
        assert_true(got[row] == (__builtin_parityll(row & column) ? -size : size));
}

void rows_hadamard_of_every_block(void **state) {
    (void)state;
    for (size_t block = 64; block <= TRI_MAX_COLS; block *= 2) {
        for (size_t runs = 1; runs <= 3; runs++) {
            begin_case("%zu Hadamard blocks of %zu", runs, block);
            row_inputs in = draw_row_inputs(runs * block, 3, 0, runs > 1);
            in.block = block;
            check(named("hadamard"), &in);
        }
        check_hadamard_column(block, draw_between(0, block - 1));
    }
    end_of_cases();
}

// A group of zeros, one that holds the largest float, and one of ties under a peak of 127.
void rows_scale_each_group_alone(void **state) {
    (void)state;
    for (size_t group = 64; group <= TRI_MAX_GROUP; group *= 2) {
        for (size_t at = 0; at < group; at++) {
            begin_case("groups of %zu, with their peaks at %zu", group, at);
            row_inputs in = draw_row_inputs(3 * group, 0, 0, false);
            in.group = group;
            float *ties = in.x + 2 * group;
            for (size_t i = 0; i < group; i++) ties[i] = (float)i - 60.5F;
            in.x[group + at] = -FLT_MAX;
            ties[at] = 127;
            const int8_t *codes = check(named("quantise_groups_twice"), &in), *low = codes + in.n;
            const float *scales = (const float *)(low + in.n);
            assert_true(scales[0] == 0x1p-64F / 127 && scales[2] == 1);
            for (size_t i = 0; i < group; i++) {
                assert_true(codes[i] == 0 && low[i] == 0);
                assert_int_equal(codes[group + i], i == at ? -127 : 0);
                assert_int_equal(codes[2 * group + i], lrintf(ties[i]));
                assert_int_equal(254 * codes[2 * group + i] + low[2 * group + i],
                                 lrintf(254 * ties[i]));
            }
        }
    }
    end_of_cases();
}

static void check_code_ties(const char *name) {
    enum { HALVES = 2 * 254 + 1 };
    begin_case("%s of every half from -127 to 127", name);
    row_inputs in = draw_row_inputs(HALVES, 0, 0, false);
    in.wide_factor = in.factor = 0.5F;
    for (int i = 0; i < HALVES; i++) {
        in.gate[i] = 1;
        in.up[i] = i - 254;
        in.x[i] = (float)in.up[i];
    }
    const int8_t *codes = check(named(name), &in);
    for (int i = 0; i < HALVES; i++) assert_int_equal(codes[i], (int)rint(in.up[i] / 2.0));
}

// Halfway between every two neighbouring f16s, and one f32 step to either side.
static void check_f16_ties(void) {
    enum { FINITE = 0x7C00 };
    begin_case("narrow at every tie");
    const row_inputs in = {.n = 3 * FINITE, .x = guarded(3 * FINITE, sizeof(float))};
    for (size_t i = 0; i < in.n; i++) {
        const uint16_t below = (uint16_t)(i / 3);
        const float above = below + 1 < FINITE ? tri_f16_widen((uint16_t)(below + 1)) : 65536;
        const uint32_t tie = tri_f32_bits((tri_f16_widen(below) + above) / 2);
        in.x[i] = tri_f32_from_bits(tie + (uint32_t)(i % 3) - 1) * (i % 5 ? 1.0F : -1.0F);
    }
    const uint16_t *halves = check(named("narrow"), &in);
    for (size_t i = 0; i < in.n; i++) {
        const size_t below = i / 3, rounds_up = i % 3 == 2 || (i % 3 == 1 && below % 2);
        assert_int_equal(halves[i] & 0x7FFF, below + rounds_up);
    }
}

void rows_round_ties_to_even(void **state) {
    (void)state;
    check_code_ties("quantise");
    check_code_ties("quantise_gated");
    check_f16_ties();
    end_of_cases();
}

static void run_squares(const tri_kernels *set, const void *inputs, void *out) {
    const row_inputs *in = inputs;
    *(float *)out = set->row->measure(in->x, in->gain, in->n).squares;
}

// The runtime learns of an overflow from the sum of squares and from the stored f16.
void rows_do_not_hide_an_overflow(void **state) {
    (void)state;
    static const float poisons[] = {NAN, INFINITY, -INFINITY, 1e30F};
    enum { N = 37 };
    for (size_t i = 0; i < N * TRI_COUNT(poisons); i++) {
        begin_case("%g at index %zu", (double)poisons[i / N], i % N);
        const row_inputs in = draw_row_inputs(N, 1, 1, true);
        in.x[i % N] = poisons[i / N];
        assert_true(!isfinite(*(const float *)check_all_sets(run_squares, &in, FLOAT32, 1)));
        assert_true(!isfinite(tri_float_at(check(named("narrow"), &in), TRI_F16, i % N)));
    }
    end_of_cases();
}

static void run_accepts(const tri_kernels *set, const void *inputs, void *out) {
    const row_inputs *in = inputs;
    int8_t *codes = guarded(in->n, 1), *low = in->gain ? guarded(in->n, 1) : NULL;
    float *scales = guarded(in->n / in->group, sizeof *scales);
    *(int8_t *)out = (int8_t)set->row->quantise_groups(in->x, in->group, in->n, codes, low, scales);
}

// With group scales it learns from their quantisation, so all that comes before must pass it on.
void rows_pass_on_what_is_not_finite(void **state) {
    (void)state;
    static const float poisons[] = {NAN, INFINITY, -INFINITY};
    enum { N = 256 };
    for (size_t i = 0; i < N * TRI_COUNT(poisons); i++) {
        begin_case("%g at index %zu", (double)poisons[i / N], i % N);
        row_inputs in = draw_row_inputs(N, 1, 1, draw_bits() % 2);
        in.group = draw_bits() % 2 ? 64 : 128;
        assert_true(*(const int8_t *)check_all_sets(run_accepts, &in, INT8, 1));
        in.x[i % N] = poisons[i / N];
        assert_false(*(const int8_t *)check_all_sets(run_accepts, &in, INT8, 1));
        assert_true(!isfinite(((const float *)check(named("hadamard"), &in))[0]));
        assert_true(!isfinite(((const float *)check(named("convolve"), &in))[i % N]));
        check(named("sigmoid_gate"), &in);
    }
    end_of_cases();
}

// At the widest input that intmlp allows the product just fits an i64; one column more would not.
void gated_product_is_the_i64_rounded_once(void **state) {
    (void)state;
    const int64_t limit = 128 * (int64_t)TRI_INTMLP_MAX_HIDDEN, past = limit + 128;
    int64_t product = 0;
    assert_false(__builtin_mul_overflow(limit * limit, limit, &product));
    assert_true(__builtin_mul_overflow(past * past, past, &product));

    for (size_t i = 0; i < 200; i++) {
        const int64_t gate = limit - (i < 2 ? 0 : (int64_t)draw_between(0, 1000));
        const int64_t up =
            (limit - (i < 2 ? 0 : (int64_t)draw_between(0, 1000))) * (i % 2 ? -1 : 1);
        begin_case("gate %lld, up %lld", (long long)gate, (long long)up);
        row_inputs in = draw_row_inputs(35, 1, 100, false);
        const size_t at = i % in.n, closed = (at + 1) % in.n;
        in.gate[at] = (int32_t)gate, in.up[at] = (int32_t)up;
        in.gate[closed] = (int32_t)-limit, in.up[closed] = (int32_t)limit;

        const tri_wide_extent *extent = check(named("measure_gated"), &in);
        assert_true(extent->peak == fabs((double)(gate * gate * up)));
        in.wide_factor = 127 / extent->peak;
        const int8_t *codes = check(named("quantise_gated"), &in);
        assert_int_equal(codes[at], up < 0 ? -127 : 127);
        assert_int_equal(codes[closed], 0);
    }
    end_of_cases();
}
