// The ternary products of matrices with one scale.
#include "kernels/product.h"

// Codes take all 256 values.
static void check_random(size_t rows, size_t cols, size_t tokens) {
    const product p = begin_product(rows, cols, tokens, 0);
    draw_beats(p.beats, rows, cols);
    for (size_t token = 0; token < tokens; token++)
        draw_bytes(p.codes + token * p.codes_stride, cols);
    check_product(&p);
}

void ternary_widths_around_every_edge(void **state) {
    (void)state;
    for (size_t cols = 1; cols <= 8192 + 1; cols++) {
        const bool at_edge = (cols + 1) % TRI_BEAT_COLS <= 2;
        if ((cols <= 260 || at_edge) && in_sample())
            check_random(draw_between(1, 19), cols, draw_between(1, 7));
    }
    end_of_cases();
}

void ternary_every_count_of_rows_and_tokens(void **state) {
    (void)state;
    for (size_t count = 1; count <= 130; count++) {
        if (in_sample()) check_random(count, draw_between(1, 700), draw_between(1, 20));
        if (in_sample()) check_random(draw_between(1, 70), draw_between(1, 300), count);
    }
    end_of_cases();
}

// Large enough that a kernel must split them to fit its scratch.
void ternary_model_sized_and_widest_rows(void **state) {
    (void)state;
    static const size_t shapes[][3] = {
        {133, 2560, 1},   {70, 2560, 33},  {67, 6912, 13}, {1030, 192, 18},
        {1611, 700, 141}, {331, 2570, 29}, {9, 1100, 261}, {35, TRI_MAX_COLS - 1, 2},
        {37, 8300, 131}};
    for (size_t i = 0; i < TRI_COUNT(shapes); i++)
        if (in_sample()) check_random(shapes[i][0], shapes[i][1], shapes[i][2]);
    check_random(3, TRI_MAX_COLS, 2);
    end_of_cases();
}

// A kernel may change its method once enough rows and tokens share the work, and may flush by the
// size of the codes that it has met. So one token in a few has large ones, and the rest small.
void ternary_tall_matrices(void **state) {
    (void)state;
    static const size_t rows[] = {319, 320, 327, 1280, 1287, 1601};
    static const size_t tokens[] = {12, 13, 16, 17, 29, 128, 141};
    for (size_t r = 0; r < TRI_COUNT(rows); r++) {
        for (size_t t = 0; t < TRI_COUNT(tokens); t++) {
            if (!in_sample()) continue;
            const size_t cols = draw_between(1, 12000000 / (rows[r] * tokens[t]));
            const product p = begin_product(rows[r], cols, tokens[t], 0);
            draw_beats(p.beats, p.rows, cols);
            for (size_t token = 0; token < p.tokens; token++) {
                int8_t *codes = p.codes + token * p.codes_stride;
                draw_bytes(codes, cols);
                if (draw_between(0, 9) == 0) continue;
                for (size_t col = 0; col < cols; col++) codes[col] /= 16;
            }
            check_product(&p);
        }
    }
    end_of_cases();
}

// Whatever a kernel adds up in a lane (w * x, (w + 1) * x, or the planes apart), it grows fastest
// when every weight has one sign and every code is -128 or 127. So on the widest row these cases
// take each narrow accumulator to the bound that its kernel states; docs/gates.md lists them.
// They also catch a negation in 8 bits, where -(-128) is -128.
void ternary_accumulators_hold_the_extremes(void **state) {
    (void)state;
    static const size_t widths[] = {1, 64, 2560, 6912, 8191, TRI_MAX_COLS};
    static const int trits[] = {-1, 1, 0}, codes[] = {-128, 127};
    for (size_t i = 0; i < TRI_COUNT(widths); i++) {
        const size_t cols = widths[i], many = cols == 2560; // enough for tables of sums
        const size_t rows = many ? 323 : cols < TRI_MAX_COLS ? 35 : 9, tokens = many ? 13 : 5;
        const product p = begin_product(rows, cols, tokens, 0);
        for (size_t row = 0; row < rows; row++)
            for (size_t col = 0; col < cols; col++) set_trit(&p, row, col, trits[row % 3]);
        for (size_t token = 0; token < tokens; token++)
            memset(p.codes + token * p.codes_stride, codes[token % 2], cols);

        const int32_t *sums = check_product(&p);
        for (size_t token = 0; token < tokens; token++)
            for (size_t row = 0; row < rows; row++)
                assert_int_equal(sums[token * p.out_stride + row],
                                 trits[row % 3] * codes[token % 2] * (int)cols);
        if (cols == 6912) assert_int_equal(sums[0], 884736);
    }
    end_of_cases();
}

// Pins scalar itself to the format: a row with one weight picks out that column's code.
void ternary_each_column_counts_once(void **state) {
    (void)state;
    const size_t cols = TRI_ARRANGED_BLOCK + 70;
    const product p = begin_product(cols, cols, 1, 0);
    draw_bytes(p.codes, cols);
    for (size_t col = 0; col < cols; col++) set_trit(&p, col, col, col % 3 ? 1 : -1);
    const int32_t *sums = check_product(&p);
    for (size_t col = 0; col < cols; col++)
        assert_int_equal(sums[col], col % 3 ? p.codes[col] : -p.codes[col]);
    end_of_cases();
}
