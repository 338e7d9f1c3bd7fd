#include "kernel/scalar/scalar.h"

static float score(const tri_attention_task *task, const float *query, size_t position) {
    const size_t tile = position / TRI_KEY_TILE * task->dim * TRI_KEY_TILE;
    float dot = 0;
    for (size_t i = 0; i < task->dim; i++) {
        const size_t at = tile + i * TRI_KEY_TILE + position % TRI_KEY_TILE;
        dot = fmaf(query[i], tri_float_at(task->keys, task->type, at), dot);
    }
    return dot * task->scale;
}

static tri_softmax attend_one(const tri_attention_task *task, const float *query, float *mixed) {
    float scores[TRI_SPAN];
    float peak = -INFINITY;
    for (size_t p = 0; p < task->count; p++) {
        scores[p] = score(task, query, p);
        if (scores[p] > peak) peak = scores[p];
    }

    const size_t stride = tri_value_stride(task->dim);
    float partial[TRI_PARTIALS] = {0};
    memset(mixed, 0, stride * sizeof *mixed);
    for (size_t p = 0; p < task->count; p++) {
        const float weight = tri_exp_f32(scores[p] - peak);
        partial[p % TRI_PARTIALS] += weight;
        for (size_t i = 0; i < stride; i++)
            mixed[i] =
                fmaf(weight, tri_float_at(task->values, task->type, p * stride + i), mixed[i]);
    }
    return (tri_softmax){peak, tri_sum16_total(partial)};
}

void tri_scalar_attend(const tri_attention_task *task) {
    for (size_t q = 0; q < task->query_count; q++)
        task->softmax[q] = attend_one(task, task->queries + q * task->dim,
                                      task->mixed + q * tri_value_stride(task->dim));
}
