#include "kernel/scalar/scalar.h"

static float element(tri_kv_type type, const uint8_t *elements, size_t index) {
    if (type == TRI_KV_Q8) return (int8_t)elements[index];
    return tri_float_at(elements, type == TRI_KV_F16 ? TRI_F16 : TRI_F32, index);
}

static float dot(const tri_attention_task *task, const uint8_t *span, const float *query,
                 size_t position, size_t from, size_t to) {
    const size_t key = tri_key_index(task->dim, position);
    float sum = 0;
    for (size_t i = from; i < to; i++)
        sum = fmaf(query[i], element(task->type, span, key + i * TRI_KEY_TILE), sum);
    return sum;
}

static float score(const tri_attention_task *task, const uint8_t *span, const float *query,
                   size_t position) {
    if (task->type != TRI_KV_Q8)
        return dot(task, span, query, position, 0, task->dim) * task->scale;
    const uint8_t *scales = span + tri_span_layout_of(task->type, task->dim).key_scales;
    float sum = 0;
    for (size_t i = 0, group = 0; i < task->dim; i += TRI_KEY_GROUP, group++)
        sum = fmaf(dot(task, span, query, position, i, tri_min(i + TRI_KEY_GROUP, task->dim)),
                   tri_float_at(scales, TRI_F32, group * TRI_SPAN + position), sum);
    return sum * task->scale;
}

static void attend_to_span(const tri_attention_task *task, const uint8_t *span, const float *query,
                           size_t count, tri_mixture *result) {
    float scores[TRI_SPAN];
    result->peak = -INFINITY;
    for (size_t p = 0; p < count; p++) {
        scores[p] = score(task, span, query, p);
        if (scores[p] > result->peak) result->peak = scores[p];
    }

    const tri_span_layout layout = tri_span_layout_of(task->type, task->dim);
    const size_t stride = tri_value_stride(task->dim);
    float partial[TRI_PARTIALS] = {0};
    memset(result->mixed, 0, task->dim * sizeof(float));
    for (size_t p = 0; p < count; p++) {
        float weight = tri_exp_f32(scores[p] - result->peak);
        partial[p % TRI_PARTIALS] += weight;
        if (task->type == TRI_KV_Q8) weight *= tri_float_at(span + layout.value_scales, TRI_F32, p);
        for (size_t i = 0; i < task->dim; i++) {
            const float value = element(task->type, span + layout.values, p * stride + i);
            result->mixed[i] = fmaf(weight, value, result->mixed[i]);
        }
    }
    result->mass = tri_sum16_total(partial);
}

void tri_mixture_join(tri_mixture *total, const tri_mixture *next, size_t dim,
                      tri_blend_fn *blend) {
    // The side with the higher peak has the weight exp32(0), which is 1.
    const bool rises = next->peak > total->peak;
    const float total_weight = rises ? tri_exp_f32(total->peak - next->peak) : 1;
    const float next_weight = rises ? 1 : tri_exp_f32(next->peak - total->peak);
    if (rises) total->peak = next->peak;
    total->mass = fmaf(next->mass, next_weight, total->mass * total_weight);
    blend(total->mixed, total_weight, next->mixed, next_weight, dim);
}

void tri_scalar_attend(const tri_attention_task *task) {
    for (size_t q = 0; q < task->query_count; q++) {
        const tri_query *query = &task->queries[q];
        tri_mixture *total = tri_mixture_at(task->mixtures, task->dim, q), *next = task->scratch;
        for (size_t s = 0; s < task->span_count; s++) {
            const size_t count = s + 1 < task->span_count ? TRI_SPAN : query->count;
            attend_to_span(task, task->spans[s], query->vector, count, s == 0 ? total : next);
            if (s > 0) tri_mixture_join(total, next, task->dim, tri_scalar_row.blend);
        }
    }
}
