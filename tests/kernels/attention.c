// Attention over a few spans. The positions that no query sees hold NaN, which must never reach a
// result.
#include <math.h>

#include "kernels/harness.h"

enum { MOST_SPANS = 3 };

typedef struct shape {
    tri_kv_type type;
    size_t dim, spans;
    size_t count;          // positions of the last span that the first token sees
    size_t queries, group; // each later token sees one more, as far as the span goes
    float query_limit, value_limit;
} shape;

// For each query: the peak, the mass, and `dim` mixed values.
static void run_attention(const tri_kernels *set, const void *inputs, void *out) {
    tri_attention_task task = *(const tri_attention_task *)inputs;
    task.mixtures = guarded(task.query_count, tri_mixture_bytes(task.dim));
    task.scratch = guarded(1, tri_attention_scratch_bytes(task.dim));
    set->attend(&task);
    for (size_t query = 0; query < task.query_count; query++) {
        const tri_mixture *mixture = tri_mixture_at(task.mixtures, task.dim, query);
        float *result = (float *)out + query * (2 + task.dim);
        result[0] = mixture->peak;
        result[1] = mixture->mass;
        memcpy(result + 2, mixture->mixed, task.dim * sizeof *result);
    }
}

static void draw_elements(uint8_t *elements, tri_kv_type type, size_t index, size_t count,
                          float limit) {
    uint8_t *out = elements + index * tri_kv_element_size(type);
    if (type == TRI_KV_Q8)
        draw_bytes(out, count);
    else
        draw_floats(out, type == TRI_KV_F16 ? TRI_F16 : TRI_F32, count, limit);
}

static const uint8_t *draw_span(const shape *s, size_t count) {
    const tri_span_layout layout = tri_span_layout_of(s->type, s->dim);
    uint8_t *span = memset(guarded(1, layout.end), 0xFF, layout.end);
    for (size_t p = 0; p < count; p++) {
        for (size_t i = 0; i < s->dim; i++)
            draw_elements(span, s->type, tri_key_index(s->dim, p) + i * TRI_KEY_TILE, 1, 8);
        draw_elements(span + layout.values, s->type, p * tri_value_stride(s->dim), s->dim,
                      s->value_limit);
    }
    for (size_t row = layout.key_scales; row < layout.end; row += TRI_SPAN * sizeof(float))
        draw_floats(span + row, TRI_F32, count, 0.06F);
    return span;
}

static void check_attention(shape s) {
    begin_case("KV type %d, %zu elements, %zu spans, %zu positions, %zu queries in %zus, up to %g",
               s.type, s.dim, s.spans, s.count, s.queries, s.group, (double)s.query_limit);
    float *vectors = guarded(s.queries * s.dim, sizeof *vectors);
    draw_floats(vectors, TRI_F32, s.queries * s.dim, s.query_limit);
    tri_query *queries = guarded(s.queries, sizeof *queries);
    for (size_t q = 0; q < s.queries; q++)
        queries[q] = (tri_query){vectors + q * s.dim, tri_min(s.count + q / s.group, TRI_SPAN)};
    const uint8_t **spans = (const uint8_t **)guarded(s.spans, sizeof *spans);
    for (size_t i = 0; i < s.spans; i++)
        spans[i] = draw_span(&s, i + 1 < s.spans ? TRI_SPAN : queries[s.queries - 1].count);
    const tri_attention_task task = {.queries = queries,
                                     .query_count = s.queries,
                                     .spans = spans,
                                     .span_count = s.spans,
                                     .type = s.type,
                                     .dim = s.dim,
                                     .scale = 0.11F,
                                     .upcoming = draw_bits() % 2 ? spans[0] : NULL};
    const float *results = check_all_sets(run_attention, &task, FLOAT32, s.queries * (2 + s.dim));
    for (size_t q = 0; q < s.queries; q++) {
        const float *result = results + q * (2 + s.dim);
        assert_true(result[1] >= 1);
        assert_true(result[1] <= (float)((s.spans - 1) * TRI_SPAN + queries[q].count));
        for (size_t i = 0; i < s.dim; i++) assert_true(isfinite(result[2 + i]));
    }
}

static shape draw_shape(size_t dim, size_t queries) {
    return (shape){.type = (tri_kv_type)draw_between(TRI_KV_F32, TRI_KV_Q8),
                   .dim = dim,
                   .spans = draw_bits() % 2 ? 1 : draw_between(2, MOST_SPANS),
                   .count = draw_between(1, TRI_SPAN),
                   .queries = queries,
                   .group = draw_between(1, 12),
                   .query_limit = 4,
                   .value_limit = 300};
}

// Few queries and many take different ways through the vector kernels.
static size_t few_or_many(bool many) {
    return many ? TRI_QUERY_TILE + draw_between(0, 20) : draw_between(1, 9);
}

void attention_counts_and_shapes(void **state) {
    (void)state;
    static const size_t wide[] = {160, 192, 254, 256, 510, 512};
    for (int many = 0; many < 2; many++) {
        for (size_t count = 1; count <= TRI_SPAN; count++)
            for (tri_kv_type type = TRI_KV_F32; type <= TRI_KV_Q8; type++)
                if (in_sample())
                    check_attention((shape){type, many ? 34 : 64, 1, count, few_or_many(many),
                                            draw_between(1, 9), 4, 300});
        for (size_t dim = 2; dim <= 146; dim += 2)
            if (in_sample()) check_attention(draw_shape(dim, few_or_many(many)));
        for (size_t i = 0; i < TRI_COUNT(wide); i++)
            if (in_sample()) check_attention(draw_shape(wide[i], few_or_many(many)));
    }
    for (size_t queries = 1; queries <= TRI_MAX_QUERIES; queries++)
        if (in_sample()) check_attention(draw_shape(16, queries));
    for (tri_kv_type type = TRI_KV_F32; type <= TRI_KV_Q8; type++) {
        check_attention((shape){type, 128, 2, TRI_SPAN, 4, 4, 4, 300});
        check_attention((shape){type, 48, 2, 1, TRI_MAX_QUERIES, 1, 4, 300});
    }
    end_of_cases();
}

// From equal scores to a spread far past exp32's cut-off. The least values leave zeros of both
// signs, which a position that is not seen, or the first join, could change.
void attention_with_scores_far_apart(void **state) {
    (void)state;
    static const float limits[] = {0, 1e-30F, 30, 100, 300, 1e4F, 1e30F};
    for (size_t i = 0; i < TRI_COUNT(limits); i++)
        for (tri_kv_type type = TRI_KV_F32; type <= TRI_KV_Q8; type++) {
            check_attention((shape){type, 32, 3, TRI_SPAN, 5, 5, limits[i], 300});
            check_attention((shape){type, 32, 2, 77, 50, 2, limits[i], 300});
        }
    check_attention((shape){TRI_KV_F32, 32, 1, 2, 50, 4, 30, 0x1p-149F});
    end_of_cases();
}
