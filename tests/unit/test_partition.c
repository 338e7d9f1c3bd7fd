#include <stdlib.h>

#include "backend/cpu/partition.h"
#include "support/check.h"

static const tri_ternary_kernel STREAMING = {.row_tile = 4};
static const tri_ternary_kernel IN_BLOCKS = {.row_tile = 16, .block = {1280, 16}};

static void assert_covered_once(const tri_partition *partition) {
    uint8_t *visits = calloc(partition->rows, partition->tokens);
    assert_non_null(visits);
    for (size_t i = 0; i < tri_partition_count(partition); i++) {
        const tri_piece piece = tri_partition_piece(partition, i);
        assert_true(piece.rows.end <= partition->rows && piece.tokens.end <= partition->tokens);
        assert_true(piece.tokens.first < piece.tokens.end);
        for (size_t row = piece.rows.first; row < piece.rows.end; row++)
            for (size_t token = piece.tokens.first; token < piece.tokens.end; token++)
                visits[row * partition->tokens + token]++;
    }
    size_t wrong = 0;
    for (size_t i = 0; i < partition->rows * partition->tokens; i++) wrong += visits[i] != 1;
    free(visits);
    assert_int_equal(wrong, 0);
}

static void pieces_cover_the_product_and_divide_among_the_threads(void **state) {
    (void)state;
    static const size_t rows[] = {1, 15, 641, 3840, 13824};
    static const size_t tokens[] = {1, 15, 16, 47, 256};
    static const size_t threads[] = {1, 2, 3, 7, 64};
    for (size_t i = 0; i < 2 * TRI_COUNT(rows); i++)
        for (size_t j = 0; j < TRI_COUNT(tokens); j++)
            for (size_t k = 0; k < TRI_COUNT(threads); k++) {
                const tri_partition partition = tri_partition_plan(
                    i % 2 ? &IN_BLOCKS : &STREAMING, rows[i / 2], 2560, tokens[j], threads[k]);
                assert_covered_once(&partition);
                assert_int_equal(tri_partition_count(&partition) % threads[k], 0);
            }
}

static void a_streaming_share_starts_with_its_larger_half(void **state) {
    (void)state;
    const tri_partition partition = tri_partition_plan(&STREAMING, 2560, 2560, 1, 2);
    assert_int_equal(tri_partition_piece(&partition, 0).rows.end, 640);
    assert_int_equal(tri_partition_piece(&partition, 1).rows.end, 960);
    assert_int_equal(tri_partition_piece(&partition, partition.taper).rows.first, 1280);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(pieces_cover_the_product_and_divide_among_the_threads),
        cmocka_unit_test(a_streaming_share_starts_with_its_larger_half),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
