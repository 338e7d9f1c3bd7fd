// The products that read only listed rows. Every set must equal scalar, and scalar the definition.
#include "kernel/sparse.h"

#include "kernels/harness.h"

typedef struct listing {
    size_t rows, cols, count;
    tri_beat *beats;
    const uint32_t *list;
    int8_t *codes;   // one for each column; or, for the transposed product, for each listed row
    int32_t *before; // the sums to which the transposed product adds
} listing;

// The last row is listed, so that a read past it meets the guard page.
static listing begin_listing(size_t rows, size_t cols, size_t count) {
    begin_case("%zu of %zu rows, %zu columns", count, rows, cols);
    uint32_t *list = guarded(count, sizeof *list);
    for (size_t i = 0; i < count; i++) list[i] = (uint32_t)draw_between(0, rows - 1);
    if (count > 0) list[draw_between(0, count - 1)] = (uint32_t)rows - 1;
    tri_beat *beats = guarded(rows * tri_row_beats(cols), sizeof *beats);
    const listing l = {rows, cols, count, beats, .list = list};
    draw_beats(l.beats, rows, cols);
    return l;
}

static int listed_trit(const listing *l, size_t i, size_t col) {
    return tri_trit_at(l->beats + l->list[i] * tri_row_beats(l->cols), col);
}

// Only the model of the hardware has no such kernels, and scalar stands in for it.
static const tri_kernels *with_sparse(const tri_kernels *set) {
    if (strcmp(set->name, "bitserial") == 0) return set_at(0);
    assert_non_null(set->sparse);
    return set;
}

static void run_listed(const tri_kernels *set, const void *inputs, void *out) {
    const listing *l = inputs;
    set = with_sparse(set);
    int8_t *arranged = guarded(1, tri_arranged_bytes(l->cols));
    tri_ternary_kernel_for(set, 0, 1)->arrange(&(tri_arrange_task){
        l->codes, tri_round_up(l->cols, TRI_BEAT_COLS), 1, l->cols, .arranged = arranged});
    set->sparse->listed(&(tri_listed_task){l->beats, l->cols, l->list, l->count, arranged, out});
}

static void check_listed(size_t rows, size_t cols, size_t count) {
    listing l = begin_listing(rows, cols, count);
    const size_t padded = tri_round_up(cols, TRI_BEAT_COLS);
    l.codes = memset(guarded(padded, 1), 0, padded);
    draw_bytes(l.codes, cols);
    const int32_t *sums = check_all_sets(run_listed, &l, INT32, rows);
    for (size_t i = 0; i < count; i++) {
        int32_t sum = 0;
        for (size_t col = 0; col < cols; col++) sum += listed_trit(&l, i, col) * l.codes[col];
        assert_int_equal(sums[l.list[i]], sum);
    }
}

static void run_transposed(const tri_kernels *set, const void *inputs, void *out) {
    const listing *l = inputs;
    const size_t length = tri_transposed_sums(l->cols);
    memcpy(out, l->before, length * sizeof *l->before);
    with_sparse(set)->sparse->transposed(&(tri_transposed_task){
        l->beats, l->cols, l->list, l->count, l->codes, out, guarded(length, sizeof(int32_t))});
}

static void check_transposed_with(listing *l) {
    const size_t length = tri_transposed_sums(l->cols);
    l->before = guarded(length, sizeof *l->before);
    draw_sums(l->before, length, 1000);
    const int32_t *sums = check_all_sets(run_transposed, l, INT32, length);
    for (size_t col = 0; col < length; col++) {
        int32_t sum = l->before[col];
        for (size_t i = 0; i < l->count && col < l->cols; i++)
            sum += listed_trit(l, i, col) * l->codes[i];
        assert_int_equal(sums[col], sum);
    }
}

static void check_transposed(size_t rows, size_t cols, size_t count) {
    listing l = begin_listing(rows, cols, count);
    l.codes = guarded(count, 1);
    draw_bytes(l.codes, count);
    check_transposed_with(&l);
}

static void check_every_shape(void (*check)(size_t rows, size_t cols, size_t count)) {
    for (size_t cols = 1; cols <= 2048 + 1; cols++)
        if ((cols <= 70 || (cols + 1) % TRI_BEAT_COLS <= 2) && in_sample())
            check(draw_between(1, 50), cols, draw_between(1, 40));
    for (size_t count = 0; count <= 100; count++)
        if (count == 0 || in_sample()) check(draw_between(1, 150), draw_between(1, 700), count);
    check(700, 2560, 300);
    check(5, TRI_MAX_COLS, 3);
    end_of_cases();
}

void sparse_listed_rows_of_every_shape(void **state) {
    (void)state;
    check_every_shape(check_listed);
}

void sparse_transposed_of_every_shape(void **state) {
    (void)state;
    check_every_shape(check_transposed);
}

// A column's sum grows fastest when its weights have one sign and every code is -128 or 127. The
// listed product has the accumulators of the whole one.
void sparse_accumulators_hold_the_extremes(void **state) {
    (void)state;
    static const int codes[] = {-128, 127};
    for (size_t i = 0; i < TRI_COUNT(codes); i++) {
        listing l = begin_listing(1, 70, TRI_MAX_COLS);
        memset(l.beats, 0, tri_row_beats(l.cols) * sizeof *l.beats);
        for (size_t col = 0; col < l.cols; col++) tri_trit_set(l.beats, col, (int)(col % 3) - 1);
        l.codes = memset(guarded(l.count, 1), codes[i], l.count);
        check_transposed_with(&l);
    }
    end_of_cases();
}
