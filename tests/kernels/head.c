// The kernels that read the head: the screen, the dense product, and the plain stream.
#include <math.h>

#include "kernels/harness.h"

// ---- The screen ----

static void run_screen(const tri_kernels *set, const void *inputs, void *out) {
    tri_screen_task task = *(const tri_screen_task *)inputs;
    task.sums = out;
    set->screen(&task);
}

typedef struct screen_case {
    tri_screen_task task;
    uint8_t *codes;
    int8_t *vectors;
    size_t code_bytes;
} screen_case;

static screen_case begin_screen(unsigned bits, size_t rows, size_t cols, size_t vectors) {
    begin_case("%u bits, %zu rows, %zu columns, %zu vectors", bits, rows, cols, vectors);
    screen_case c = {.code_bytes = rows * tri_screen_row_bytes(cols, bits)};
    c.codes = guarded(c.code_bytes, 1);
    c.vectors = guarded(vectors, cols);
    c.task = (tri_screen_task){.codes = c.codes,
                               .bits = bits,
                               .cols = cols,
                               .row_count = rows,
                               .vectors = c.vectors,
                               .vector_count = vectors,
                               .sums_stride = rows + draw_between(0, 2)};
    return c;
}

static const int32_t *check_screen(const tri_screen_task *task) {
    return check_all_sets(run_screen, task, INT32,
                          (task->vector_count - 1) * task->sums_stride + task->row_count);
}

void screen_shapes(void **state) {
    (void)state;
    for (size_t i = 0; i < 300; i++) {
        if (!in_sample()) continue;
        const size_t rows = i % 19 + 1, vectors = i % 11 + 1;
        const size_t cols = draw_between(1, i % 10 ? 5 : 16) * TRI_SCREEN_BLOCK;
        screen_case c = begin_screen(4 + i % 2, rows, cols, vectors);
        draw_bytes(c.codes, c.code_bytes);
        draw_bytes(c.vectors, vectors * cols);
        if (i % 3 == 0) c.task.rows = draw_rows(rows, rows);
        check_screen(&c.task);
    }
    end_of_cases();
}

// The highest code against -128 and 127, along the widest row: the bound of every accumulator.
void screen_accumulators_hold_the_extremes(void **state) {
    (void)state;
    for (unsigned bits = 4; bits <= 5; bits++) {
        for (size_t vectors = 1; vectors <= 5; vectors += 4) {
            const screen_case c = begin_screen(bits, 5, TRI_MAX_COLS, vectors);
            memset(c.codes, 0xFF, c.code_bytes);
            for (size_t i = 0; i < vectors; i++)
                memset(c.vectors + i * TRI_MAX_COLS, i % 2 ? 127 : -128, TRI_MAX_COLS);
            const int32_t *sums = check_screen(&c.task);
            for (size_t i = 0; i < vectors; i++)
                assert_int_equal(sums[i * c.task.sums_stride],
                                 ((1 << bits) - 1) * (i % 2 ? 127 : -128) * TRI_MAX_COLS);
        }
    }
    end_of_cases();
}

// ---- The dense product ----

static void run_dense(const tri_kernels *set, const void *inputs, void *out) {
    tri_dense_task task = *(const tri_dense_task *)inputs;
    task.out = out;
    set->dense(&task);
}

static void check_dense(tri_float_type type, size_t rows, size_t cols, size_t count) {
    begin_case("float type %d, %zu rows, %zu columns, %zu vectors", type, rows, cols, count);
    void *matrix = guarded(rows * cols, tri_float_size(type));
    float *vectors = guarded(count * cols, sizeof *vectors);
    draw_floats(matrix, type, rows * cols, 2);
    draw_floats(vectors, TRI_F32, count * cols, 30);
    const tri_dense_task task = {.matrix = {matrix, type, rows, cols},
                                 .rows = draw_bits() % 3 ? NULL : draw_rows(rows, rows),
                                 .row_count = rows,
                                 .vectors = vectors,
                                 .vector_count = count,
                                 .out_stride = rows + draw_between(0, 2)};
    check_all_sets(run_dense, &task, FLOAT32, (count - 1) * task.out_stride + rows);
}

void dense_shapes_and_types(void **state) {
    (void)state;
    static const size_t wide[] = {255, 256, 257, 2559, 2560, 2561, 8192};
    for (tri_float_type type = TRI_F32; type <= TRI_F16; type++) {
        for (size_t cols = 1; cols <= 130; cols++)
            if (in_sample()) check_dense(type, draw_between(1, 19), cols, draw_between(1, 9));
        for (size_t i = 0; i < TRI_COUNT(wide); i++)
            if (in_sample()) check_dense(type, draw_between(1, 19), wide[i], draw_between(1, 9));
        for (size_t count = 1; count <= 130; count += 3)
            if (in_sample()) check_dense(type, 131 - count, 40, count);
    }
    end_of_cases();
}

// Every finite BF16 and F16, subnormals included, comes back unchanged from a product with 1.
void dense_widens_every_half_exactly(void **state) {
    (void)state;
    enum { HALVES = 1 << 16 };
    for (tri_float_type type = TRI_BF16; type <= TRI_F16; type++) {
        begin_case("float type %d", type);
        uint16_t *halves = guarded(HALVES, sizeof *halves);
        for (size_t i = 0; i < HALVES; i++) halves[i] = (uint16_t)i;
        const float one = 1;
        const tri_dense_task task = {.matrix = {halves, type, HALVES, 1},
                                     .row_count = HALVES,
                                     .vectors = &one,
                                     .vector_count = 1,
                                     .out_stride = HALVES};
        const float *out = check_all_sets(run_dense, &task, FLOAT32, HALVES);
        for (size_t i = 0; i < HALVES; i++)
            assert_true(out[i] == tri_float_at(halves, type, i) || isnan(out[i]));
    }
    end_of_cases();
}

// ---- The stream ----

typedef struct words {
    const uint64_t *values;
    size_t count;
} words;

static void run_stream(const tri_kernels *set, const void *inputs, void *out) {
    const words *input = inputs;
    const uint64_t result = set->stream(input->values, input->count * sizeof *input->values);
    memcpy(out, &result, sizeof result);
}

void stream_reads_every_word(void **state) {
    (void)state;
    for (size_t lines = 0; lines <= 70; lines++) {
        begin_case("%zu lines", lines);
        const size_t count = lines * TRI_CACHE_LINE / sizeof(uint64_t);
        uint64_t *values = guarded(count, sizeof *values), expected = 0;
        for (size_t i = 0; i < count; i++) expected ^= values[i] = draw_bits();
        assert_memory_equal(check_all_sets(run_stream, &(words){values, count}, INT32, 2),
                            &expected, sizeof expected);
    }
    end_of_cases();
}
