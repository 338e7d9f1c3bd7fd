#include "fpga/rig.h"

#include "support/check.h"

void load_products(loaded_products *loaded, tri_fpga_driver *driver, size_t tokens, size_t cols,
                   size_t group, const size_t heights[TRI_MAX_PRODUCTS]) {
    random_products_make(&loaded->random, tokens, cols, group, heights);
    for (size_t i = 0; i < loaded->random.count; i++)
        assert_ok(tri_fpga_load(driver, loaded->random.list[i], &loaded->matrices[i], &test_error));
}

static void check_token(const tri_fpga_block *block, size_t token, const random_products *random) {
    const tri_ternary *matrix = random->list[block->matrix];
    const int8_t *codes =
        random->input.values + (block->first_token + token) * random->input.stride;
    const size_t groups = tri_max(1, tri_row_groups(matrix->cols, matrix->group));
    for (size_t i = 0; i < block->rows * groups; i++) {
        const size_t at = i * block->stride + token;
        const int32_t sum =
            matrix->group ? ((const int16_t *)block->sums)[at] : ((const int32_t *)block->sums)[at];
        assert_int_equal(sum, oracle_sum(matrix, codes, block->first_row + i / groups, i % groups));
    }
}

static void check_blocks(void *context, const tri_fpga_block *blocks, size_t count) {
    loaded_products *loaded = context;
    for (const tri_fpga_block *block = blocks; block < blocks + count; block++) {
        for (size_t i = 0; i < block->tokens; i++) check_token(block, i, &loaded->random);
        loaded->rows_checked += block->rows * block->tokens;
    }
}

tritium_status run_products(loaded_products *loaded, tri_fpga_driver *driver) {
    const random_products *random = &loaded->random;
    const tri_fpga_job job = {.matrices = loaded->matrices,
                              .count = random->count,
                              .codes = random->input.values,
                              .tokens = random->input.tokens,
                              .stride = random->input.stride,
                              .deliver = check_blocks,
                              .context = loaded};
    loaded->rows_checked = 0;
    const tritium_status status = tri_fpga_multiply(driver, &job, &test_error);
    size_t rows = 0;
    for (size_t i = 0; i < random->count; i++) rows += random->matrices[i].rows;
    if (status == TRITIUM_OK) assert_int_equal(loaded->rows_checked, rows * job.tokens);
    return status;
}

void check_products(tri_fpga_driver *driver, size_t tokens, size_t cols, size_t group,
                    const size_t heights[TRI_MAX_PRODUCTS]) {
    loaded_products loaded;
    load_products(&loaded, driver, tokens, cols, group, heights);
    assert_ok(run_products(&loaded, driver));
    random_products_free(&loaded.random);
}
