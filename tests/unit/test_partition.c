#include <stdlib.h>

#include "backend/cpu/partition.h"
#include "support/check.h"

static const tri_ternary_kernel STREAMING = {.row_tile = 4};
static const tri_ternary_kernel IN_BLOCKS = {.row_tile = 16, .block = {1280, 16}};

// Takes `step` items at a time. Returns a digest of which team had each row.
static uint64_t assert_covered_once(const tri_partition *partition, size_t step) {
    uint8_t *visits = calloc(partition->rows, partition->tokens);
    assert_non_null(visits);
    const size_t count = tri_partition_count(partition);
    uint64_t digest = 0;
    for (size_t item = 0; item < count;) {
        const size_t team = item / (count / partition->teams);
        const tri_piece piece = tri_partition_take(partition, &item, tri_min(item + step, count));
        assert_true(piece.rows.end <= partition->rows && piece.tokens.end <= partition->tokens);
        assert_true(piece.tokens.first < piece.tokens.end);
        assert_true(piece.rows.first % TRI_SCALE_ROWS == 0 || piece.rows.first == piece.rows.end);
        for (size_t row = piece.rows.first; row < piece.rows.end; row++) {
            if (piece.tokens.first == 0) digest += (team + 1) * (row + 1) * (row + 1);
            for (size_t token = piece.tokens.first; token < piece.tokens.end; token++)
                visits[row * partition->tokens + token]++;
        }
    }
    size_t wrong = 0;
    for (size_t i = 0; i < partition->rows * partition->tokens; i++) wrong += visits[i] != 1;
    free(visits);
    assert_int_equal(wrong, 0);
    return digest;
}

static void pieces_cover_the_product_and_a_row_stays_with_its_team(void **state) {
    (void)state;
    static const size_t rows[] = {1, 15, 641, 3840, 13824};
    static const size_t tokens[] = {1, 15, 16, 47, 256};
    static const size_t machines[][2] = {{1, 1}, {2, 1}, {3, 1}, {7, 2}, {64, 4}}; // threads, teams
    for (size_t i = 0; i < TRI_COUNT(rows); i++)
        for (size_t k = 0; k < TRI_COUNT(machines); k++) {
            const size_t threads = machines[k][0], teams = machines[k][1];
            const tri_partition decode =
                tri_partition_plan(&STREAMING, rows[i], 2560, 1, threads, teams);
            const uint64_t owners = assert_covered_once(&decode, 7);
            for (size_t j = 0; j < TRI_COUNT(tokens); j++) {
                const tri_partition blocks =
                    tri_partition_plan(&IN_BLOCKS, rows[i], 2560, tokens[j], threads, teams);
                assert_int_equal(assert_covered_once(&blocks, 3), owners);
                assert_int_equal(tri_partition_count(&blocks) % (threads / teams), 0);
            }
        }
}

static void a_range_of_streaming_items_is_one_piece(void **state) {
    (void)state;
    const tri_partition partition = tri_partition_plan(&STREAMING, 2560, 2560, 1, 2, 1);
    size_t item = 40;
    const tri_piece piece = tri_partition_take(&partition, &item, 80);
    assert_int_equal(item, 80);
    assert_int_equal(piece.rows.first, 640);
    assert_int_equal(piece.rows.end, 1280);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(pieces_cover_the_product_and_a_row_stays_with_its_team),
        cmocka_unit_test(a_range_of_streaming_items_is_one_piece),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
