// The ternary products of matrices with group scales.
#include "kernels/product.h"

static const size_t GROUPS[] = {64, 128};

static uint16_t *weight_scale(const product *p, size_t row, size_t group) {
    return &p->weight_scales[tri_scale_index(p->groups, row, group)];
}

// Every other case adds to its output. Some weights' scales are subnormal. A width that groups of
// 128 do not fit is taken one beat wider.
static void check_random(size_t rows, size_t cols, size_t tokens, size_t group) {
    if (!tri_group_fits(group, cols)) cols += TRI_BEAT_COLS;
    product p = begin_product(rows, cols, tokens, group);
    draw_beats(p.beats, rows, cols);
    for (size_t token = 0; token < tokens; token++)
        for (size_t col = 0; col < cols; col++)
            p.codes[token * p.codes_stride + col] = (int8_t)((int)draw_between(0, 254) - 127);
    for (size_t row = 0; row < rows; row++)
        for (size_t g = 0; g < p.groups; g++)
            draw_floats(weight_scale(&p, row, g), TRI_F16, 1, 0.05F);
    draw_floats(p.code_scales, TRI_F32, tokens * p.groups, 3);
    if (draw_bits() % 2) {
        float *addends = guarded(output_count(&p), sizeof *addends);
        draw_floats(addends, TRI_F32, output_count(&p), 50);
        p.addends = addends;
    }
    check_product(&p);
}

void grouped_widths_around_every_edge(void **state) {
    (void)state;
    for (size_t cols = 1; cols <= 4096 + 1; cols++) {
        if ((cols + 1) % TRI_BEAT_COLS > 2) continue;
        for (size_t i = 0; i < TRI_COUNT(GROUPS); i++)
            if (in_sample()) check_random(draw_between(1, 40), cols, draw_between(1, 9), GROUPS[i]);
    }
    end_of_cases();
}

void grouped_every_count_of_rows_and_tokens(void **state) {
    (void)state;
    for (size_t count = 1; count <= 130; count++) {
        for (size_t i = 0; i < TRI_COUNT(GROUPS); i++) {
            if (in_sample())
                check_random(count, draw_between(1, 700), draw_between(1, 20), GROUPS[i]);
            if (in_sample())
                check_random(draw_between(1, 70), draw_between(1, 300), count, GROUPS[i]);
        }
    }
    end_of_cases();
}

// Large enough that a kernel must split them to fit its scratch, or may change its method.
void grouped_model_sized_and_widest_rows(void **state) {
    (void)state;
    static const size_t shapes[][3] = {{512, 2048, 1},  {133, 6144, 3},  {70, 2048, 33},
                                       {1030, 192, 18}, {1611, 700, 45}, {331, 2570, 29},
                                       {9, 1100, 261},  {400, 256, 300}, {19, TRI_MAX_COLS - 1, 2},
                                       {37, 8300, 131}};
    for (size_t i = 0; i < TRI_COUNT(shapes); i++)
        for (size_t g = 0; g < TRI_COUNT(GROUPS); g++)
            if (in_sample()) check_random(shapes[i][0], shapes[i][1], shapes[i][2], GROUPS[g]);
    end_of_cases();
}

// Rows of one sign against codes of +-127 take every narrow accumulator to its bound.
void grouped_accumulators_hold_the_extremes(void **state) {
    (void)state;
    enum { ROWS = 339, COLS = 1152, TOKENS = 17 };
    static const int trits[] = {-1, 1, 0}, codes[] = {-127, 127};
    for (size_t i = 0; i < TRI_COUNT(GROUPS); i++) {
        const product p = begin_product(ROWS, COLS, TOKENS, GROUPS[i]);
        for (size_t row = 0; row < ROWS; row++) {
            for (size_t col = 0; col < COLS; col++) set_trit(&p, row, col, trits[row % 3]);
            for (size_t g = 0; g < p.groups; g++) *weight_scale(&p, row, g) = tri_f16_narrow(2);
        }
        for (size_t token = 0; token < TOKENS; token++)
            memset(p.codes + token * p.codes_stride, codes[token % 2], COLS);
        for (size_t g = 0; g < TOKENS * p.groups; g++) p.code_scales[g] = 0.5F;

        const float *values = check_product(&p);
        for (size_t token = 0; token < TOKENS; token++)
            for (size_t row = 0; row < ROWS; row++)
                assert_true(values[token * p.out_stride + row] ==
                            (float)(trits[row % 3] * codes[token % 2] * COLS));
    }
    end_of_cases();
}

// Pins scalar itself to the definition. The groups give 2^24, 1, -2^24 and 3, so from left to right
// the 1 is lost, and so is the addend if it goes in before the end.
void grouped_scales_apply_in_order(void **state) {
    (void)state;
    enum { ROWS = 20, ROW = 18 };
    static const float weight_scales[] = {0x1p12F, 0.25F, 0x1p10F, 0.5F};
    static const float code_scales[] = {0x1p11F, 2, 0x1p13F, 3};
    static const float addends[ROWS] = {[ROW] = 0.5F};
    for (size_t i = 0; i < TRI_COUNT(GROUPS); i++) {
        product p = begin_product(ROWS, 4 * GROUPS[i], 1, GROUPS[i]);
        p.addends = addends;
        for (size_t g = 0; g < p.groups; g++) {
            const size_t col = (g + 1) * p.group - 1;
            set_trit(&p, ROW, col, g == 2 ? -1 : 1);
            p.codes[col] = 2;
            *weight_scale(&p, ROW, g) = tri_f16_narrow(weight_scales[g]);
            p.code_scales[g] = code_scales[g];
        }
        const float *values = check_product(&p);
        assert_true(values[ROW] == 3.5F);
    }
    end_of_cases();
}
