#include "kernels/product.h"

static void *guarded_zeros(size_t count, size_t size) {
    return memset(guarded(count, size), 0, count * size);
}

product begin_product(size_t rows, size_t cols, size_t tokens, size_t group) {
    begin_case("%zu rows, %zu columns, %zu tokens, group %zu", rows, cols, tokens, group);
    product p = {rows,
                 cols,
                 tokens,
                 group,
                 .out_stride = rows + draw_between(0, 2),
                 .codes_stride = tri_round_up(cols, TRI_BEAT_COLS),
                 .groups = tri_row_groups(cols, group)};
    p.beats = guarded_zeros(rows * tri_row_beats(cols), sizeof *p.beats);
    p.codes = guarded_zeros(tokens, p.codes_stride);
    if (!group) return p;
    assert_true(tri_group_fits(group, cols));
    p.weight_scales =
        guarded_zeros(tri_round_up(rows, TRI_SCALE_ROWS) * p.groups, sizeof(uint16_t));
    p.code_scales = guarded_zeros(tokens * p.groups, sizeof(float));
    return p;
}

void set_trit(const product *p, size_t row, size_t col, int trit) {
    tri_trit_set(p->beats + row * tri_row_beats(p->cols), col, trit);
}

size_t output_count(const product *p) {
    return (p->tokens - 1) * p->out_stride + p->rows;
}

void arrange_tokens(const tri_ternary_kernel *kernel, tri_arrange_task all) {
    for (size_t first = 0; first < all.tokens; first += kernel->token_tile) {
        tri_arrange_task tile = all;
        tile.tokens = tri_min(all.tokens - first, kernel->token_tile);
        tile.codes += first * all.stride;
        tile.arranged += first * tri_arranged_bytes(all.cols);
        if (all.group) tile.scales += first * tri_row_groups(all.cols, all.group);
        kernel->arrange(&tile);
    }
}

static void multiply(const tri_ternary_kernel *kernel, const product *p, void *out) {
    int8_t *arranged =
        guarded(tri_round_up(p->tokens, kernel->token_tile), tri_arranged_bytes(p->cols));
    arrange_tokens(kernel, (tri_arrange_task){p->codes, p->codes_stride, p->tokens, p->cols,
                                              p->group, p->code_scales, arranged});
    if (p->addends) memcpy(out, p->addends, output_count(p) * sizeof *p->addends);
    kernel->multiply(&(tri_ternary_task){.beats = p->beats,
                                         .rows = p->rows,
                                         .cols = p->cols,
                                         .group = p->group,
                                         .scales = p->weight_scales,
                                         .arranged = arranged,
                                         .tokens = p->tokens,
                                         .sums = p->group ? NULL : out,
                                         .values = p->group ? out : NULL,
                                         .out_stride = p->out_stride,
                                         .add = p->addends != NULL,
                                         .scratch = guarded(1, TRI_TERNARY_SCRATCH)});
}

static void run_every_kernel(const tri_kernels *set, const void *inputs, void *out) {
    const product *p = inputs;
    const tri_ternary_choice *list = p->group ? set->grouped : set->ternary;
    const uint32_t *first = out;
    multiply(list[0].kernel, p, out);
    for (size_t k = 1; k < TRI_TERNARY_CHOICES && list[k].kernel; k++) {
        uint32_t *other = guarded(output_count(p), sizeof *other);
        multiply(list[k].kernel, p, other);
        for (size_t i = 0; i < output_count(p); i++)
            if (other[i] != first[i])
                fail_msg("output %zu is %#x from the kernel for %zu tokens and %#x from the first",
                         i, other[i], list[k].fewest_tokens, first[i]);
    }
}

const void *check_product(const product *p) {
    return check_all_sets(run_every_kernel, p, p->group ? FLOAT32 : INT32, output_count(p));
}

static void check_list(const tri_kernels *set, size_t group) {
    const tri_ternary_choice *list = group ? set->grouped : set->ternary;
    assert_int_equal(list[0].fewest_tokens, 1);
    for (size_t k = 0; k < TRI_TERNARY_CHOICES && list[k].kernel; k++) {
        const tri_ternary_kernel *kernel = list[k].kernel;
        assert_ptr_equal(tri_ternary_kernel_for(set, group, list[k].fewest_tokens), kernel);
        if (k > 0)
            assert_ptr_equal(tri_ternary_kernel_for(set, group, list[k].fewest_tokens - 1),
                             list[k - 1].kernel);
        assert_true(kernel->row_tile > 0 && (!group || kernel->row_tile % TRI_SCALE_ROWS == 0));
        assert_in_range(kernel->token_tile, 1, TRI_MAX_TOKEN_TILE);
        assert_int_equal(kernel->block.tokens % kernel->token_tile, 0);
    }
}

void kernel_lists_are_well_formed(void **state) {
    (void)state;
    for (size_t i = 0; tri_kernels_at(i); i++) {
        check_list(tri_kernels_at(i), 0);
        check_list(tri_kernels_at(i), TRI_MAX_GROUP);
    }
}
