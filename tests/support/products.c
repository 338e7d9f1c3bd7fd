#include "support/products.h"

#include <math.h>
#include <stdlib.h>

#include "base/float.h"
#include "base/memory.h"
#include "base/random.h"
#include "oracle/oracle.h"
#include "support/check.h"

static uint64_t random_state = 5;

static void *allocate(size_t count, size_t size) {
    void *memory = tri_alloc(count, size);
    if (!memory) check_failed(__FILE__, __LINE__, "memory");
    return memory;
}

static float random_scale(void) {
    return (float)(tri_random_next(&random_state) % 2001) / 1000 - 1;
}

static tri_ternary random_matrix(size_t rows, size_t cols, size_t group) {
    const size_t row_beats = tri_row_beats(cols);
    tri_beat *beats = allocate(rows * row_beats, sizeof *beats);
    for (size_t i = 0; i < rows * row_beats; i++) {
        const size_t used = tri_min(TRI_BEAT_COLS, cols - i % row_beats * TRI_BEAT_COLS);
        const uint64_t nonzero = tri_random_next(&random_state) >> (TRI_BEAT_COLS - used);
        const uint64_t sign = tri_random_next(&random_state);
        beats[i] = (tri_beat){.pos = nonzero & ~sign, .neg = nonzero & sign};
    }
    tri_ternary matrix = {
        .beats = beats, .rows = rows, .cols = cols, .group = group, .name = "random.weight"};
    uint16_t *scales = allocate(tri_scale_bytes(&matrix), 1);
    for (size_t i = 0; i < tri_scale_bytes(&matrix) / sizeof *scales; i++)
        scales[i] = tri_f16_narrow(random_scale() * (i % 5 ? 1 : 0x1p-15F)); // some subnormal
    matrix.scales = scales;
    return matrix;
}

void random_products_make(random_products *made, size_t tokens, size_t cols, size_t group,
                          const size_t heights[TRI_MAX_PRODUCTS]) {
    const size_t stride = tri_round_up(cols, TRI_BEAT_COLS), groups = tri_row_groups(cols, group);
    int8_t *codes = allocate(tokens, stride);
    for (size_t i = 0; i < tokens * stride; i++)
        if (i % stride < cols) codes[i] = (int8_t)tri_random_next(&random_state);
    float *scales = allocate(tokens * groups, sizeof *scales);
    for (size_t i = 0; i < tokens * groups; i++) scales[i] = random_scale();
    *made = (random_products){.input = {codes, tokens, stride, scales}};

    for (size_t i = 0; i < TRI_MAX_PRODUCTS && heights[i]; i++, made->count++) {
        made->matrices[i] = random_matrix(heights[i], cols, group);
        made->list[i] = &made->matrices[i];
        made->products[i] = (tri_product){.weights = made->list[i],
                                          .sums = allocate(tokens * heights[i], sizeof(int32_t)),
                                          .values = allocate(tokens * heights[i], sizeof(float)),
                                          .add = i == 1};
    }
}

void random_products_free(random_products *made) {
    for (size_t i = 0; i < made->count; i++) {
        free(made->products[i].sums);
        free(made->products[i].values);
        free((void *)made->matrices[i].beats);
        free((void *)made->matrices[i].scales);
    }
    free((void *)made->input.values);
    free((void *)made->input.scales);
}

int32_t oracle_sum(const tri_ternary *matrix, const int8_t *codes, size_t row, size_t group) {
    const size_t first_col = group * matrix->group;
    const tri_ternary part = {
        .beats = matrix->beats + row * tri_row_beats(matrix->cols) + first_col / TRI_BEAT_COLS,
        .rows = 1,
        .cols = matrix->group ? tri_min(matrix->group, matrix->cols - first_col) : matrix->cols};
    int32_t sum;
    tri_oracle_product(&part, codes + first_col, &sum);
    return sum;
}

enum { BEFORE = 3 }; // in each result, which only `add` may keep

static void check_result(const tri_product *product, const tri_codes *input, size_t token,
                         size_t row) {
    const tri_ternary *matrix = product->weights;
    const int8_t *codes = input->values + token * input->stride;
    const size_t at = token * matrix->rows + row;
    const size_t groups = tri_row_groups(matrix->cols, matrix->group);
    if (groups == 0) {
        assert_int_equal(product->sums[at], oracle_sum(matrix, codes, row, 0));
        return;
    }
    float y = 0;
    for (size_t g = 0; g < groups; g++) {
        const float scale = tri_f16_widen(matrix->scales[tri_scale_index(groups, row, g)]);
        y = fmaf((float)oracle_sum(matrix, codes, row, g),
                 input->scales[token * groups + g] * scale, y);
    }
    assert_int_equal(tri_f32_bits(product->values[at]),
                     tri_f32_bits(product->add ? (float)BEFORE + y : y));
}

uint64_t random_products_check(const random_products *made, tri_multiplier *multiplier) {
    const tri_product *const end = made->products + made->count;
    for (const tri_product *product = made->products; product < end; product++)
        for (size_t i = 0; i < made->input.tokens * product->weights->rows; i++)
            product->sums[i] = BEFORE, product->values[i] = BEFORE;

    const uint64_t cycles = multiplier->cycles;
    assert_ok(
        multiplier->multiply(multiplier, &made->input, made->products, made->count, &test_error));
    for (const tri_product *product = made->products; product < end; product++)
        for (size_t token = 0; token < made->input.tokens; token++)
            for (size_t row = 0; row < product->weights->rows; row++)
                check_result(product, &made->input, token, row);
    return multiplier->cycles - cycles;
}
