// The W2A8 tile codec, against a decoder that follows the published steps one weight at a time.
#include <stdio.h>
#include <string.h>

#include "base/json.h"
#include "base/random.h"
#include "format/w2a8.h"
#include "support/check.h"

enum { MAX_ROWS = 64, MAX_COLS = 128, ROW_BEATS = MAX_COLS / TRI_BEAT_COLS, UNTOUCHED = 0 };

typedef struct matrix {
    size_t rows, cols;
    tri_beat beats[MAX_ROWS][ROW_BEATS];
    uint8_t tiles[MAX_ROWS * MAX_COLS / 4 + 1];
} matrix;

static void set_trit(matrix *m, size_t row, size_t col, int trit) {
    m->beats[row][col / 64].pos |= (uint64_t)(trit > 0) << col % 64;
    m->beats[row][col / 64].neg |= (uint64_t)(trit < 0) << col % 64;
}

static void pack(matrix *m) {
    assert_ok(tri_w2a8_check_shape("w", m->rows, m->cols, &test_error));
    for (size_t row = 0; row < m->rows; row++)
        tri_w2a8_pack_row(m->beats[row], row, m->cols, m->tiles);
}

// Which weight the `field`th pair of bits holds: undoes the interleaving in a word, then the
// permutation in a tile, then the order of tiles.
static void locate(size_t field, size_t cols, size_t *row, size_t *col) {
    static const size_t INTERLEAVED[16] = {0, 4, 8, 12, 1, 5, 9, 13, 2, 6, 10, 14, 3, 7, 11, 15};
    const size_t tile = field / 512;
    const size_t slot = field % 512 / 16 * 16 + INTERLEAVED[field % 16];
    const size_t i = slot / 32;
    const size_t j = slot % 32;
    const size_t t = 2 * i + j / 16;
    *row = tile / (cols / 32) * 16 + 8 * (t / 16) + t % 8;
    *col = tile % (cols / 32) * 32 + 16 * (t % 16 / 8) + j % 16;
}

static int code_at(const uint8_t *tiles, size_t field) {
    return tiles[field / 4] >> field % 4 * 2 & 3;
}

static void tile_coordinates_are_a_bijection(void **state) {
    (void)state;
    bool taken[512] = {false};
    for (size_t weight = 0; weight < 512; weight++) {
        matrix m = {.rows = 16, .cols = 32};
        set_trit(&m, weight / 32, weight % 32, 1);
        pack(&m);
        size_t changed = 0;
        for (size_t field = 0; field < 512; field++) {
            if (code_at(m.tiles, field) == 2) continue;
            assert_false(taken[field]);
            taken[field] = true;
            changed++;
        }
        assert_int_equal(changed, 1);
    }
}

static void round_trip(size_t rows, size_t cols, uint64_t seed) {
    matrix m = {.rows = rows, .cols = cols};
    for (size_t i = 0; seed != 0 && i < rows * cols; i++)
        set_trit(&m, i / cols, i % cols, (int)(tri_random_next(&seed) % 3) - 1);
    pack(&m);

    assert_int_equal(tri_w2a8_bytes(rows, cols), rows * cols / 4);
    assert_int_equal(m.tiles[rows * cols / 4], UNTOUCHED);
    for (size_t field = 0, row, col; field < rows * cols; field++) {
        locate(field, cols, &row, &col);
        assert_int_equal(code_at(m.tiles, field), tri_trit_at(m.beats[row], col) + 2);
    }
    for (size_t row = 0; row < rows; row++) {
        tri_beat back[ROW_BEATS];
        memset(back, 0xFF, sizeof back);
        assert_ok(tri_w2a8_unpack_row(m.tiles, row, cols, back, &test_error));
        assert_memory_equal(back, m.beats[row], tri_row_beats(cols) * sizeof *back);
    }
}

static void thirty_two_round_trips(void **state) {
    (void)state;
    for (size_t rows = 16; rows <= MAX_ROWS; rows += 16) {
        for (size_t cols = 32; cols <= MAX_COLS; cols += 32) {
            round_trip(rows, cols, 0);
            round_trip(rows, cols, rows * 1000 + cols);
        }
    }
}

static void partial_tiles_are_refused(void **state) {
    (void)state;
    assert_fails(tri_w2a8_check_shape("up", 16, 33, &test_error), TRITIUM_UNSUPPORTED,
                 "up is 16x33");
    assert_fails(tri_w2a8_check_shape("up", 17, 32, &test_error), TRITIUM_UNSUPPORTED,
                 "up is 17x32");
    assert_fails(tri_w2a8_check_shape("up", 16, 31, &test_error), TRITIUM_UNSUPPORTED,
                 "up is 16x31");
    assert_fails(tri_w2a8_check_shape("up", 0, 32, &test_error), TRITIUM_UNSUPPORTED, "up is 0x32");
}

static void code_0_is_refused_where_it_lies(void **state) {
    (void)state;
    for (size_t field = 0, row, col; field < 16 * 64; field++) {
        matrix m = {.rows = 16, .cols = 64};
        pack(&m);
        m.tiles[field / 4] &= (uint8_t) ~(3 << field % 4 * 2);
        locate(field, m.cols, &row, &col);
        char phrase[80];
        snprintf(phrase, sizeof phrase, "row %zu, column %zu holds code 0", row, col);
        assert_fails(tri_w2a8_unpack_row(m.tiles, row, m.cols, m.beats[row], &test_error),
                     TRITIUM_BAD_FILE, phrase);
    }
}

static void bytes_equal_those_of_the_original_packer(void **state) {
    (void)state;
    json_t *fixture = json_load_file(TEST_SHARED "/fixtures/w2a8-48x96.json", 0, NULL);
    if (!fixture) skip();
    matrix m = {.rows = 48, .cols = 96};
    for (size_t row = 0; row < m.rows; row++) {
        const char *trits =
            json_string_value(json_array_get(json_object_get(fixture, "trits"), row));
        for (size_t col = 0; col < m.cols; col++)
            set_trit(&m, row, col, (trits[col] == '+') - (trits[col] == '-'));
    }
    pack(&m);

    char hex[2 * sizeof m.tiles];
    for (size_t i = 0; i < tri_w2a8_bytes(m.rows, m.cols); i++)
        snprintf(hex + 2 * i, 3, "%02x", m.tiles[i]);
    assert_string_equal(hex, json_string_value(json_object_get(fixture, "packed_hex")));
    json_decref(fixture);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(tile_coordinates_are_a_bijection),
        cmocka_unit_test(thirty_two_round_trips),
        cmocka_unit_test(partial_tiles_are_refused),
        cmocka_unit_test(code_0_is_refused_where_it_lies),
        cmocka_unit_test(bytes_equal_those_of_the_original_packer),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
