// The kernels and the backend, on whichever driver is found: a GPU's, or the stand-in.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "backend/cuda/device.h"
#include "base/memory.h"
#include "base/random.h"
#include "format/w2a8.h"
#include "oracle/compare.h"
#include "oracle/oracle.h"
#include "support/check.h"

enum { SKIPPED = 77 };

typedef enum filling { RANDOM, ALL_NEGATIVE } filling;

static tri_cuda_device *device;
static uint64_t seed = 1;

static void *upload(const void *bytes, size_t size) {
    void *memory;
    assert_ok(tri_cuda_alloc(device, size, &memory, &test_error));
    assert_ok(tri_cuda_upload(device, memory, bytes, size, &test_error));
    return memory;
}

static tri_beat *make_beats(size_t rows, size_t cols, filling kind) {
    tri_beat *beats = tri_alloc(rows * tri_row_beats(cols), sizeof *beats);
    for (size_t i = 0; i < rows * cols; i++) {
        tri_beat *beat = &beats[i / cols * tri_row_beats(cols) + i % cols / TRI_BEAT_COLS];
        const uint64_t code = kind == RANDOM ? tri_random_next(&seed) % 3 : 0;
        beat->neg |= (uint64_t)(code == 0) << i % cols % TRI_BEAT_COLS;
        beat->pos |= (uint64_t)(code == 2) << i % cols % TRI_BEAT_COLS;
    }
    return beats;
}

static void *upload_weights(tri_cuda_layout layout, const tri_beat *beats, size_t rows,
                            size_t cols) {
    if (layout == TRI_CUDA_BEATS) return upload(beats, rows * tri_row_beats(cols) * sizeof *beats);
    uint8_t *tiles = tri_alloc(tri_w2a8_bytes(rows, cols), 1);
    for (size_t row = 0; row < rows; row++)
        tri_w2a8_pack_row(beats + row * tri_row_beats(cols), row, cols, tiles);
    void *memory = upload(tiles, tri_w2a8_bytes(rows, cols));
    free(tiles);
    return memory;
}

// Compares every sum with the oracle's. Returns the first.
static int32_t check_product(tri_cuda_layout layout, uint32_t rows, uint32_t cols, uint32_t tokens,
                             filling kind) {
    const size_t stride = layout == TRI_CUDA_TILES ? cols : tri_round_up(cols, TRI_BEAT_COLS);
    const size_t sum_bytes = sizeof(int32_t) * tokens * rows;
    tri_beat *beats = make_beats(rows, cols, kind);
    int8_t *codes = tri_alloc(tokens, stride);
    int32_t *sums = tri_alloc(sum_bytes, 1);
    for (size_t i = 0; i < tokens * stride; i++)
        codes[i] = (int8_t)(kind == RANDOM ? tri_random_next(&seed) : 0x80);
    memset(sums, 0x5A, sum_bytes);

    void *memory[] = {upload_weights(layout, beats, rows, cols), upload(codes, tokens * stride),
                      upload(sums, sum_bytes)};
    const tri_cuda_product product = {memory[0], memory[1], memory[2],       rows,
                                      cols,      tokens,    (uint32_t)stride};
    assert_ok(tri_cuda_multiply(device, layout, "w", product, &test_error));
    assert_ok(tri_cuda_download(device, sums, product.sums, sum_bytes, &test_error));
    const tri_ternary matrix = {.beats = beats, .rows = rows, .cols = cols};
    int32_t *expected = tri_alloc(sum_bytes, 1);
    for (size_t token = 0; token < tokens; token++)
        tri_oracle_product(&matrix, codes + token * stride, expected + token * rows);
    if (memcmp(sums, expected, sum_bytes) != 0)
        fail_msg("%ux%u against %u tokens differs from the oracle", rows, cols, tokens);

    const int32_t first = sums[0];
    for (size_t i = 0; i < TRI_COUNT(memory); i++) tri_cuda_free(device, memory[i]);
    free(beats);
    free(codes);
    free(sums);
    free(expected);
    return first;
}

static void beats_of_any_shape(void **state) {
    (void)state;
    static const uint32_t ROWS[] = {1, 3, 15, 16, 17, 50};
    static const uint32_t COLS[] = {1, 63, 64, 65, 100, 511, 512, 513, 2560, 5460};
    for (size_t r = 0; r < TRI_COUNT(ROWS); r++)
        for (size_t c = 0; c < TRI_COUNT(COLS); c++)
            check_product(TRI_CUDA_BEATS, ROWS[r], COLS[c], 1 + (uint32_t)(r + c) % 6, RANDOM);
}

static void tiles_of_any_admitted_shape(void **state) {
    (void)state;
    static const uint32_t COLS[] = {32, 64, 96, 128, 160, 2560, 8640};
    for (uint32_t rows = 16; rows <= 64; rows += 16)
        for (uint32_t c = 0; c < TRI_COUNT(COLS); c++)
            check_product(TRI_CUDA_TILES, rows, COLS[c], 1 + (rows / 16 + c) % 6, RANDOM);
}

static void every_batch_size(void **state) {
    (void)state;
    for (uint32_t tokens = 1; tokens <= 130; tokens++) {
        check_product(TRI_CUDA_BEATS, 19, 70, tokens, RANDOM);
        check_product(TRI_CUDA_TILES, 32, 96, tokens, RANDOM);
    }
}

static void the_largest_sums(void **state) {
    (void)state;
    for (tri_cuda_layout layout = 0; layout < TRI_CUDA_LAYOUTS; layout++) {
        assert_int_equal(check_product(layout, 16, 6912, 2, ALL_NEGATIVE), 884736);
        assert_int_equal(check_product(layout, 16, TRI_MAX_COLS, 1, ALL_NEGATIVE),
                         128 * TRI_MAX_COLS);
    }
}

static tritium_status try_shape(tri_cuda_layout layout, uint32_t rows, uint32_t cols,
                                uint32_t tokens, uint32_t stride) {
    const tri_cuda_product product = {
        .rows = rows, .cols = cols, .tokens = tokens, .stride = stride};
    return tri_cuda_multiply(device, layout, "w", product, &test_error);
}

static void bad_shapes_are_refused(void **state) {
    (void)state;
    assert_fails(try_shape(TRI_CUDA_TILES, 16, 33, 1, 64), TRITIUM_UNSUPPORTED, "w is 16x33");
    assert_fails(try_shape(TRI_CUDA_TILES, 17, 32, 1, 64), TRITIUM_UNSUPPORTED, "w is 17x32");
    assert_fails(try_shape(TRI_CUDA_TILES, 16, 31, 1, 64), TRITIUM_UNSUPPORTED, "w is 16x31");
    assert_fails(try_shape(TRI_CUDA_BEATS, 0, 64, 1, 64), TRITIUM_BAD_ARGUMENT, "empty");
    assert_fails(try_shape(TRI_CUDA_BEATS, 1, 64, 0, 64), TRITIUM_BAD_ARGUMENT, "empty");
    assert_fails(try_shape(TRI_CUDA_BEATS, 1, TRI_MAX_COLS + 1, 1, 1 << 17), TRITIUM_BAD_ARGUMENT,
                 "too large");
    assert_fails(try_shape(TRI_CUDA_BEATS, 1 << 20, 64, 1 << 20, 64), TRITIUM_BAD_ARGUMENT,
                 "too large");
    assert_fails(try_shape(TRI_CUDA_BEATS, 1, 65, 1, 80), TRITIUM_BAD_ARGUMENT, "128 codes");
    assert_fails(try_shape(TRI_CUDA_TILES, 16, 32, 1, 40), TRITIUM_BAD_ARGUMENT, "aligned");
}

static void a_whole_model_equals_the_oracle(void **state) {
    (void)state;
    static const char PATH[] = "test_cuda.trit";
    static const tritium_token TOKENS[] = {2043, 17, 300, 1025, 9, 77};
    tritium_engine_options options = TRITIUM_INIT(tritium_engine_options);
    options.backend = "cuda";
    options.threads = 1;
    options.batch = 5;
    tritium_model *model;
    tritium_engine *engine;
    assert_ok(tritium_convert(TEST_DATA "/tiny/packed", PATH, NULL, &test_error));
    assert_ok(tritium_model_open(PATH, NULL, &model, &test_error));
    assert_ok(tritium_engine_create(model, &options, &engine, &test_error));
    tritium_engine_describe(engine, &options);
    assert_string_equal(options.backend, "cuda");

    tri_comparison comparison;
    assert_ok(tri_oracle_compare(engine, TOKENS, TRI_COUNT(TOKENS), &comparison, &test_error));
    if (!comparison.equal) fail_msg("%s", comparison.difference);
    assert_true(comparison.sums > 0);
    tritium_engine_destroy(engine);
    tritium_model_close(model);
    remove(PATH);
}

int main(void) {
    if (tri_cuda_open(&device, &test_error) != TRITIUM_OK) {
        puts(test_error.message);
        return check_error_says("NVIDIA's driver") || check_error_says("find a GPU") ? SKIPPED : 1;
    }
    printf("device: %s\n", tri_cuda_name(device));
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(beats_of_any_shape),     cmocka_unit_test(tiles_of_any_admitted_shape),
        cmocka_unit_test(every_batch_size),       cmocka_unit_test(the_largest_sums),
        cmocka_unit_test(bad_shapes_are_refused), cmocka_unit_test(a_whole_model_equals_the_oracle),
    };
    const int failures = cmocka_run_group_tests(tests, NULL, NULL);
    tri_cuda_close(device);
    return failures;
}
