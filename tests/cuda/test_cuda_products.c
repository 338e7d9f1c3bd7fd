// The integer products, on whichever driver is found: a GPU's, or the stand-in.
#include <stdlib.h>
#include <string.h>

#include "backend/cuda/device.h"
#include "base/memory.h"
#include "base/random.h"
#include "cuda/twins.h"
#include "format/w2a8.h"
#include "oracle/oracle.h"

typedef enum layout { BEATS, TILES } layout;
typedef enum filling { RANDOM, ALL_NEGATIVE } filling;

static tri_cuda_device *device;
static uint64_t seed = 1;

static void *upload(const void *bytes, size_t size) {
    void *memory;
    assert_ok(tri_cuda_alloc(device, size, "a test", &memory, &test_error));
    assert_ok(tri_cuda_copy(device, TRI_COPY_IN, memory, bytes, size, &test_error));
    assert_ok(tri_cuda_wait(device, TRITIUM_OK, &test_error));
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

static void *upload_weights(layout form, const tri_beat *beats, size_t rows, size_t cols) {
    if (form == BEATS) return upload(beats, rows * tri_row_beats(cols) * sizeof *beats);
    uint8_t *tiles = tri_alloc(tri_w2a8_bytes(rows, cols), 1);
    for (size_t row = 0; row < rows; row++)
        tri_w2a8_pack_row(beats + row * tri_row_beats(cols), row, cols, tiles);
    void *memory = upload(tiles, tri_w2a8_bytes(rows, cols));
    free(tiles);
    return memory;
}

static void *upload_codes(layout form, const int8_t *codes, size_t count) {
    int8_t *arranged = tri_alloc(count, 1);
    for (size_t i = 0; i < count; i++)
        arranged[form == BEATS ? TRI_CUDA_CODE_INDEX(i) : i] = codes[i];
    void *memory = upload(arranged, count);
    free(arranged);
    return memory;
}

static tri_cuda_launch launch_for(layout form, tri_cuda_w2a8 p) {
    tri_cuda_launch launch = tri_cuda_ternary_launch(
        &(tri_cuda_ternary){.matrices = {{.weights = p.tiles, .sums = p.sums, .rows = p.rows}},
                            .codes = p.codes,
                            .tokens = p.tokens,
                            .beats = (uint32_t)tri_row_beats(p.cols)});
    if (form == TILES) assert_ok(tri_cuda_w2a8_launch("w", &p, &launch, &test_error));
    return launch;
}

// Compares every sum with the oracle's. Returns the first.
static int32_t check_product(layout form, uint32_t rows, uint32_t cols, uint32_t tokens,
                             filling kind) {
    const size_t stride = form == TILES ? cols : tri_round_up(cols, TRI_BEAT_COLS);
    const size_t sum_bytes = sizeof(int32_t) * tokens * rows;
    tri_beat *beats = make_beats(rows, cols, kind);
    int8_t *codes = tri_alloc(tokens, stride);
    int32_t *sums = tri_alloc(sum_bytes, 1);
    for (size_t i = 0; i < tokens * stride; i++)
        codes[i] = (int8_t)(kind == RANDOM ? tri_random_next(&seed) : 0x80);
    memset(sums, 0x5A, sum_bytes);

    void *memory[] = {upload_weights(form, beats, rows, cols),
                      upload_codes(form, codes, tokens * stride), upload(sums, sum_bytes)};
    const tri_cuda_launch launch =
        launch_for(form, (tri_cuda_w2a8){memory[0], memory[1], memory[2], rows, cols, tokens,
                                         (uint32_t)stride});
    assert_ok(tri_cuda_start(device, &launch, 1, &test_error));
    assert_ok(tri_cuda_copy(device, TRI_COPY_OUT, sums, memory[2], sum_bytes, &test_error));
    assert_ok(tri_cuda_wait(device, TRITIUM_OK, &test_error));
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
    static const uint32_t ROWS[] = {1, 15, 16, 17, 32, 33, 64, 65}, TOKENS[] = {1, 3, 33};
    static const uint32_t COLS[] = {1, 63, 64, 65, 256, 257, 1024, 1025, 2560, 8200};
    for (size_t r = 0; r < TRI_COUNT(ROWS); r++)
        for (size_t c = 0; c < TRI_COUNT(COLS); c++)
            check_product(BEATS, ROWS[r], COLS[c], TOKENS[(r + c) % 3], RANDOM);
}

static void tiles_of_any_admitted_shape(void **state) {
    (void)state;
    static const uint32_t COLS[] = {32, 64, 96, 128, 160, 2560, 8640};
    for (uint32_t rows = 16; rows <= 64; rows += 16)
        for (uint32_t c = 0; c < TRI_COUNT(COLS); c++)
            check_product(TILES, rows, COLS[c], 1 + (rows / 16 + c) % 6, RANDOM);
}

static void every_batch_size(void **state) {
    (void)state;
    for (uint32_t tokens = 1; tokens <= 130; tokens++) {
        check_product(BEATS, 19, 70, tokens, RANDOM);
        check_product(TILES, 32, 96, tokens, RANDOM);
    }
}

static void the_largest_sums(void **state) {
    (void)state;
    for (layout form = BEATS; form <= TILES; form++) {
        assert_int_equal(check_product(form, 16, 6912, 33, ALL_NEGATIVE), 884736);
        for (uint32_t cols = TRI_MAX_COLS / 2; cols <= TRI_MAX_COLS; cols *= 2)
            assert_int_equal(check_product(form, 16, cols, 1, ALL_NEGATIVE), 128 * cols);
    }
}

static tritium_status try_tiles(uint32_t rows, uint32_t cols, uint32_t tokens, uint32_t stride) {
    const tri_cuda_w2a8 product = {.rows = rows, .cols = cols, .tokens = tokens, .stride = stride};
    tri_cuda_launch launch;
    return tri_cuda_w2a8_launch("w", &product, &launch, &test_error);
}

static void bad_shapes_are_refused(void **state) {
    (void)state;
    assert_fails(try_tiles(16, 33, 1, 64), TRITIUM_UNSUPPORTED, "w is 16x33");
    assert_fails(try_tiles(17, 32, 1, 64), TRITIUM_UNSUPPORTED, "w is 17x32");
    assert_fails(try_tiles(16, 31, 1, 64), TRITIUM_UNSUPPORTED, "w is 16x31");
    assert_fails(try_tiles(16, 64, 0, 64), TRITIUM_BAD_ARGUMENT, "empty");
    assert_fails(try_tiles(16, TRI_MAX_COLS + 32, 1, 1 << 17), TRITIUM_BAD_ARGUMENT, "too large");
    assert_fails(try_tiles(1 << 20, 64, 1 << 20, 64), TRITIUM_BAD_ARGUMENT, "too large");
    assert_fails(try_tiles(16, 96, 1, 80), TRITIUM_BAD_ARGUMENT, "96 codes");
    assert_fails(try_tiles(16, 32, 1, 40), TRITIUM_BAD_ARGUMENT, "aligned");
}

int main(void) {
    const int status = open_device(&device);
    if (status != 0) return status;
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(beats_of_any_shape),     cmocka_unit_test(tiles_of_any_admitted_shape),
        cmocka_unit_test(every_batch_size),       cmocka_unit_test(the_largest_sums),
        cmocka_unit_test(bad_shapes_are_refused),
    };
    const int failures = cmocka_run_group_tests(tests, NULL, NULL);
    tri_cuda_close(device);
    return failures;
}
