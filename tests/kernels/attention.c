// Attention over one span. The positions past `count` hold NaN, which must never reach a result.
#include "kernels/harness.h"

// For each query: the peak, the mass, and `dim` mixed values.
static size_t result_count(const tri_attention_task *task) {
    return task->query_count * (2 + task->dim);
}

static void run_attention(const tri_kernels *set, const void *inputs, void *out) {
    tri_attention_task task = *(const tri_attention_task *)inputs;
    const size_t stride = tri_value_stride(task.dim);
    task.softmax = guarded(task.query_count, sizeof *task.softmax);
    task.mixed = guarded(task.query_count * stride, sizeof *task.mixed);
    set->attend(&task);
    for (size_t query = 0; query < task.query_count; query++) {
        float *result = (float *)out + query * (2 + task.dim);
        result[0] = task.softmax[query].peak;
        result[1] = task.softmax[query].mass;
        memcpy(result + 2, task.mixed + query * stride, task.dim * sizeof *result);
    }
}

static void check_attention(tri_float_type type, size_t dim, size_t count, size_t query_count,
                            float query_limit) {
    begin_case("float type %d, %zu elements, %zu positions, %zu queries up to %g", type, dim, count,
               query_count, (double)query_limit);
    const size_t size = tri_float_size(type), stride = tri_value_stride(dim);
    float *queries = guarded(query_count * dim, sizeof *queries);
    uint8_t *keys = guarded(TRI_SPAN * dim, size), *values = guarded(TRI_SPAN * stride, size);
    memset(keys, 0xFF, TRI_SPAN * dim * size);
    memset(values, 0xFF, TRI_SPAN * stride * size);
    draw_floats(queries, TRI_F32, query_count * dim, query_limit);
    for (size_t at = 0; at < count; at++) {
        const size_t first = at / TRI_KEY_TILE * dim * TRI_KEY_TILE + at % TRI_KEY_TILE;
        for (size_t i = 0; i < dim; i++)
            draw_floats(keys + (first + i * TRI_KEY_TILE) * size, type, 1, 8);
        draw_floats(values + at * stride * size, type, dim, 300);
    }
    const tri_attention_task task = {.queries = queries,
                                     .query_count = query_count,
                                     .dim = dim,
                                     .keys = keys,
                                     .values = values,
                                     .type = type,
                                     .count = count,
                                     .scale = 0.11F,
                                     .upcoming = draw_bits() % 2 ? keys : NULL};
    const float *results = check_all_sets(run_attention, &task, FLOAT32, result_count(&task));
    for (size_t query = 0; query < query_count; query++) {
        const float mass = results[query * (2 + dim) + 1];
        assert_true(mass >= 1 && mass <= (float)count);
    }
}

static tri_float_type either_type(void) {
    return draw_bits() % 2 ? TRI_F16 : TRI_F32;
}

void attention_counts_and_shapes(void **state) {
    (void)state;
    static const size_t wide[] = {160, 192, 254, 256, 510, 512};
    for (size_t count = 1; count <= TRI_SPAN; count++) {
        if (in_sample()) check_attention(TRI_F16, 64, count, draw_between(1, 9), 4);
        if (in_sample()) check_attention(TRI_F32, 48, count, draw_between(1, 9), 4);
    }
    for (size_t dim = 2; dim <= 146; dim += 2)
        if (in_sample())
            check_attention(either_type(), dim, draw_between(1, TRI_SPAN), draw_between(1, 9), 4);
    for (size_t i = 0; i < TRI_COUNT(wide); i++)
        if (in_sample()) check_attention(either_type(), wide[i], TRI_SPAN, draw_between(1, 9), 1);
    for (size_t queries = 1; queries <= 34; queries++)
        if (in_sample()) check_attention(either_type(), 32, draw_between(1, TRI_SPAN), queries, 4);
    check_attention(TRI_F16, 128, TRI_SPAN, 4, 4);
    end_of_cases();
}

// From equal scores to a spread far past exp32's cut-off.
void attention_with_scores_far_apart(void **state) {
    (void)state;
    static const float limits[] = {0, 1e-30F, 30, 100, 300, 1e4F, 1e30F};
    for (size_t i = 0; i < TRI_COUNT(limits); i++) {
        check_attention(TRI_F16, 32, TRI_SPAN, 5, limits[i]);
        check_attention(TRI_F32, 32, 77, 2, limits[i]);
    }
    end_of_cases();
}
