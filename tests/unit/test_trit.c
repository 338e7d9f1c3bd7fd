// The .trit container: what is written is read, and any damage to it is refused.
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>
#include <xxhash.h>

#include "format/rules.h"
#include "os/file.h"
#include "support/check.h"

enum { ROWS = 3, COLS = 70, ROW_BEATS = 2, FILE_BYTES = 320, PAYLOAD = 128 };

// Where the fields of the second record, "w", lie in the file.
enum {
    NAME = 30 + 43 + 2,
    DTYPE = NAME + 1,
    NDIM,
    SCALING,
    RESERVED,
    DIMS,
    SCALE = DIMS + 8,
    FLAGS = SCALE + 4,
    OFFSET = FLAGS + 4,
    LENGTH = OFFSET + 8
};

static const float GAIN[] = {1.5F, -2};
static const tri_tensor TENSORS[] = {
    {.name = "w", .dtype = TRI_DTYPE_TERNARY, .shape = {2, {ROWS, COLS}}, .scale = 0.5F},
    {.name = "g", .dtype = TRI_DTYPE_F32, .shape = {1, {2}}, .scale = 1},
};

static char path[] = "/tmp/tritium-test-XXXXXX";
static tri_beat beats[ROWS][ROW_BEATS];
static _Alignas(TRI_TRIT_ALIGNMENT) uint8_t bytes[FILE_BYTES + TRI_TRIT_ALIGNMENT];

static int trit_of(size_t row, size_t col) {
    return (int)((row + col) % 3) - 1;
}

static tri_trit_writer *open_writer(void) {
    tri_trit_writer *writer;
    assert_ok(tri_trit_writer_open(path, "{}", 2, TENSORS, 2, &writer, &test_error));
    return writer;
}

// Into `bytes`; nothing stays on disk.
static int write_file(void **state) {
    (void)state;
    memset(beats, 0, sizeof beats);
    for (size_t row = 0; row < ROWS; row++)
        for (size_t col = 0; col < COLS; col++) tri_trit_set(beats[row], col, trit_of(row, col));
    tri_trit_writer *writer = open_writer();
    assert_ok(tri_trit_write(writer, beats, sizeof beats, &test_error));
    assert_ok(tri_trit_write(writer, GAIN, sizeof GAIN, &test_error));
    assert_ok(tri_trit_writer_close(writer, TRITIUM_OK, &test_error));

    tri_buffer contents = {0};
    assert_ok(tri_file_read(path, FILE_BYTES, &contents, &test_error));
    assert_int_equal(contents.size, FILE_BYTES);
    memcpy(bytes, contents.data, FILE_BYTES);
    tri_buffer_free(&contents);
    return remove(path);
}

// Every check that there is, the beats' before the checksums.
static tritium_status verify(size_t size) {
    tri_trit file;
    tritium_status status = tri_trit_parse(bytes, size, "file", &file, &test_error);
    if (status == TRITIUM_OK) status = tri_trit_check_beats(&file, NULL, &test_error);
    if (status == TRITIUM_OK) status = tri_trit_check_sums(&file, NULL, NULL, &test_error);
    tri_trit_close(&file);
    return status;
}

static void what_is_written_is_read_in_place(void **state) {
    (void)state;
    assert_ok(verify(FILE_BYTES));
    tri_trit file;
    assert_ok(tri_trit_parse(bytes, FILE_BYTES, "file", &file, &test_error));
    const tri_ternary matrix = tri_tensor_ternary(tri_trit_find(&file, "w"));
    assert_ptr_equal(matrix.beats, bytes + PAYLOAD);
    assert_true(matrix.scale == 0.5F);
    for (size_t row = 0; row < ROWS; row++)
        for (size_t col = 0; col < COLS; col++)
            assert_int_equal(tri_trit_at(matrix.beats + row * ROW_BEATS, col), trit_of(row, col));
    assert_memory_equal(tri_trit_find(&file, "g")->data, GAIN, sizeof GAIN);
    assert_null(tri_trit_find(&file, "x"));
    tri_trit_close(&file);
}

static void every_other_length_is_refused(void **state) {
    (void)state;
    for (size_t size = 1; size < FILE_BYTES; size++)
        assert_fails(verify(size), TRITIUM_BAD_FILE, "cut off");
    assert_fails(verify(0), TRITIUM_BAD_FILE, "empty");
    assert_fails(verify(sizeof bytes), TRITIUM_BAD_FILE, "should have 320");
}

static void every_flipped_bit_is_found(void **state) {
    (void)state;
    for (size_t bit = 0; bit < 8 * FILE_BYTES; bit++) {
        bytes[bit / 8] ^= (uint8_t)(1 << bit % 8);
        assert_int_not_equal(verify(FILE_BYTES), TRITIUM_OK);
        bytes[bit / 8] ^= (uint8_t)(1 << bit % 8);
    }
}

static void a_sealed_header_is_still_checked(void **state) {
    static const struct {
        size_t at;
        uint8_t value;
        tritium_status status;
        const char *phrase;
    } CASES[] = {
        {4, 3, TRITIUM_UNSUPPORTED, "version 3 of the format"},
        {8, 1, TRITIUM_UNSUPPORTED, "unknown flags"},
        {23, 1, TRITIUM_BAD_FILE, "the limit is 16777216"},
        {29, 1, TRITIUM_BAD_FILE, "the limit is 1048576"},
        {NAME, 'g', TRITIUM_BAD_FILE, "two tensors are named g"},
        {NAME, 0, TRITIUM_BAD_FILE, "holds a NUL"},
        {NAME, '\33', TRITIUM_BAD_FILE, "printable"},
        {DTYPE, 5, TRITIUM_UNSUPPORTED, "unknown type 5"},
        {SCALING, 3, TRITIUM_UNSUPPORTED, "unknown scaling 3"},
        {RESERVED, 1, TRITIUM_UNSUPPORTED, "w has unknown flags"},
        {DIMS, 4, TRITIUM_BAD_FILE, "cannot be ternary [4, 70] in 96 bytes"},
        {DIMS + 6, 1, TRITIUM_UNSUPPORTED, "65606 columns"},
        {SCALE + 3, 0xBF, TRITIUM_BAD_FILE, "finite and positive"},
        {FLAGS, 1, TRITIUM_UNSUPPORTED, "w has unknown flags"},
        {OFFSET, 16, TRITIUM_BAD_FILE, "multiple of 64"},
        {OFFSET, 64, TRITIUM_BAD_FILE, "follows a gap"},
        {OFFSET + 7, 0xFF, TRITIUM_BAD_FILE, "before the end of w"},
        {LENGTH, 0, TRITIUM_BAD_FILE, "in 0 bytes"},
        {NAME - 2 - 24, 64, TRITIUM_BAD_FILE, "g overlaps another tensor"},
    };
    for (size_t i = 0; i < TRI_COUNT(CASES); i++) {
        write_file(state);
        bytes[CASES[i].at] = CASES[i].value;
        const uint64_t checksum = XXH3_64bits(bytes + TRI_CHECKSUM_END, PAYLOAD - TRI_CHECKSUM_END);
        memcpy(bytes + TRI_CHECKSUM_OFFSET, &checksum, sizeof checksum);
        assert_fails(verify(FILE_BYTES), CASES[i].status, CASES[i].phrase);
    }
}

static void reader_and_writer_refuse(const char *phrase) {
    memcpy(bytes + PAYLOAD, beats, sizeof beats);
    assert_fails(verify(FILE_BYTES), TRITIUM_BAD_FILE, phrase);

    tri_trit_writer *writer = open_writer();
    assert_ok(tri_trit_write(writer, beats[0], sizeof beats[0], &test_error));
    const tritium_status status =
        tri_trit_write(writer, beats[1], 2 * sizeof beats[0], &test_error);
    assert_fails(tri_trit_writer_close(writer, status, &test_error), TRITIUM_BAD_FILE, phrase);
    assert_int_equal(tri_file_stat(path).kind, TRI_MISSING);
}

static void a_weight_of_both_signs_is_located(void **state) {
    (void)state;
    tri_trit_set(beats[2], 69, 1);
    tri_trit_set(beats[2], 69, -1);
    reader_and_writer_refuse("w, row 2, column 69: the weight is both +1 and -1 (P1)");
}

static void a_bit_past_the_row_is_located(void **state) {
    (void)state;
    tri_trit_set(beats[1], COLS, -1);
    reader_and_writer_refuse("w, row 1, column 70: a bit is set past the last column (P2)");
}

// The quick pass takes a long matrix in two loops.
static void no_beat_of_a_long_matrix_is_skipped(void **state) {
    (void)state;
    static tri_beat many[301];
    const tri_ternary matrix = {
        .beats = many, .rows = TRI_COUNT(many), .cols = TRI_BEAT_COLS, .name = "long"};
    for (size_t i = 0; i < TRI_COUNT(many); i++) {
        many[i] = (tri_beat){1, 1};
        assert_fails(tri_beats_check(&matrix, 0, &test_error), TRITIUM_BAD_FILE, "(P1)");
        many[i].neg = 2;
    }
    assert_ok(tri_beats_check(&matrix, 0, &test_error));
}

static void an_incomplete_file_never_appears(void **state) {
    (void)state;
    tri_trit_writer *writer = open_writer();
    assert_fails(tri_trit_write(writer, beats, 16, &test_error), TRITIUM_BAD_ARGUMENT,
                 "whole rows");
    assert_ok(tri_trit_write(writer, beats, sizeof beats, &test_error));
    assert_fails(tri_trit_write(writer, beats, 9, &test_error), TRITIUM_BAD_ARGUMENT, "too many");
    assert_fails(tri_trit_writer_close(writer, TRITIUM_OK, &test_error), TRITIUM_BAD_ARGUMENT,
                 "g is not complete");
    assert_int_equal(tri_file_stat(path).kind, TRI_MISSING);
}

static void the_published_version_1_example_is_read(void **state) {
    (void)state;
    tri_trit file;
    if (tri_file_stat(TEST_SHARED "/fixtures/example-v1.trit").kind == TRI_MISSING) skip();
    assert_ok(tri_trit_open(TEST_SHARED "/fixtures/example-v1.trit", false, &file, &test_error));
    const tri_ternary matrix = tri_tensor_ternary(tri_trit_find(&file, "w"));
    static const int TRITS[2][3] = {{1, -1, 0}, {0, 1, 1}};
    for (size_t i = 0; i < 6; i++)
        assert_int_equal(tri_trit_at(matrix.beats + i / 3, i % 3), TRITS[i / 3][i % 3]);
    assert_true(matrix.scale == 0.5F);

    const size_t size = file.size;
    memcpy(bytes, file.data, size);
    tri_trit_close(&file);
    assert_ok(verify(size));
    bytes[PAYLOAD] ^= 1;
    assert_fails(verify(size), TRITIUM_BAD_FILE, "payload fails its checksum");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup(what_is_written_is_read_in_place, write_file),
        cmocka_unit_test_setup(every_other_length_is_refused, write_file),
        cmocka_unit_test_setup(every_flipped_bit_is_found, write_file),
        cmocka_unit_test(a_sealed_header_is_still_checked),
        cmocka_unit_test_setup(a_weight_of_both_signs_is_located, write_file),
        cmocka_unit_test_setup(a_bit_past_the_row_is_located, write_file),
        cmocka_unit_test(no_beat_of_a_long_matrix_is_skipped),
        cmocka_unit_test_setup(an_incomplete_file_never_appears, write_file),
        cmocka_unit_test(the_published_version_1_example_is_read),
    };
    if (close(mkstemp(path)) != 0) return 1;
    return cmocka_run_group_tests(tests, NULL, NULL);
}
