// The oracle's two ways of mixing tokens: attention, and Gated DeltaNet.
#include "oracle/arithmetic.h"
#include "oracle/pass.h"

typedef tri_oracle_pass pass;

enum { SPAN = 128, KEY_GROUP = 32 };

static float sigmoid(float x) {
    return 1 / (1 + tri_oracle_exp32(-x));
}

// ---- RoPE ----

static double yarn_pair(const tri_rope_config *rope, double t) {
    return ((double)rope->dim *
            tri_oracle_log64(rope->original_context / (t * 6.283185307179586))) /
           (2 * tri_oracle_log64(rope->theta));
}

static double frequency(const tri_rope_config *rope, size_t j) {
    const double d = (double)rope->dim;
    const double f = tri_oracle_exp64(-((2.0 * (double)j) / d) * tri_oracle_log64(rope->theta));
    if (rope->scaling == TRI_ROPE_PLAIN) return f;
    if (rope->scaling == TRI_ROPE_LINEAR) return f / rope->factor;
    double s;
    if (rope->scaling == TRI_ROPE_LLAMA3) {
        const double low = rope->low_freq_factor, high = rope->high_freq_factor;
        s = ((rope->original_context * f) / 6.283185307179586 - low) / (high - low);
        s = fmin(fmax(s, 0), 1);
    } else {
        const double fast = yarn_pair(rope, rope->beta_fast),
                     slow = yarn_pair(rope, rope->beta_slow);
        const double lo = fmax(rope->truncate ? floor(fast) : fast, 0);
        const double hi = fmin(rope->truncate ? ceil(slow) : slow, d - 1);
        s = 1 - fmin(fmax(((double)j - lo) / ((hi == lo ? hi + 0.001 : hi) - lo), 0), 1);
    }
    return ((1 - s) * f) / rope->factor + s * f;
}

static void rope(pass *p, const tri_norm *norm, float *vectors, size_t heads) {
    const tri_rope_config *config = &p->config->rope;
    const size_t size = p->config->head_dim, d = config->dim;
    const double amplitude = config->scaling == TRI_ROPE_YARN ? config->attention_factor : 1;
    for (size_t i = 0; i < p->tokens * heads; i++)
        tri_oracle_norm(p, norm, vectors + i * size, size);
    for (size_t j = 0; j < d / 2; j++) {
        const float f = (float)frequency(config, j);
        for (size_t position = 0; position < p->tokens; position++) {
            double sine64, cosine64;
            tri_oracle_sincos64((float)position * f, &sine64, &cosine64);
            const float sine = (float)(sine64 * amplitude), cosine = (float)(cosine64 * amplitude);
            for (size_t head = 0; head < heads; head++) {
                float *x = vectors + (position * heads + head) * size;
                const float a = x[j], b = x[j + d / 2];
                x[j] = a * cosine - b * sine;
                x[j + d / 2] = b * cosine + a * sine;
            }
        }
    }
}

// ---- Attention ----

// A q8 cache leaves codes in `x`. Each group's scale goes to `scales`, at its first element.
static void store(pass *p, float *x, size_t group, float *scales) {
    const size_t d = p->config->head_dim, all = p->tokens * p->config->kv_heads * d;
    for (size_t i = 0; i < all; i++) {
        if (p->oracle->kv_type == TRI_KV_F16) x[i] = tri_oracle_nearest_f16(x[i]);
        tri_oracle_finite(p, x[i]);
    }
    if (p->oracle->kv_type != TRI_KV_Q8) return;
    for (size_t head = 0; head < all; head += d)
        for (size_t first = head; first < head + d; first += group) {
            const size_t end = first + group < head + d ? first + group : head + d;
            float m = 0x1p-64F;
            for (size_t i = first; i < end; i++) m = fmaxf(m, fabsf(x[i]));
            for (size_t i = first; i < end; i++) x[i] = rintf(x[i] * (127 / m));
            scales[first] = m / 127;
        }
}

// `key` is the index of a key's first element.
static float dot_with_key(const pass *p, const float *q, size_t key) {
    const size_t d = p->config->head_dim;
    const float *k = p->second.values + key;
    float dot = 0;
    if (p->oracle->kv_type != TRI_KV_Q8) {
        for (size_t i = 0; i < d; i++) dot = fmaf(q[i], k[i], dot);
        return dot;
    }
    for (size_t first = 0; first < d; first += KEY_GROUP) {
        float part = 0;
        for (size_t i = first; i < first + KEY_GROUP && i < d; i++) part = fmaf(q[i], k[i], part);
        dot = fmaf(part, p->key_scales[key + first], dot);
    }
    return dot;
}

typedef struct span {
    float peak, mass, mixed[TRI_MAX_HEAD_DIM];
} span;

// `kv` is the index of the span's first key, and of its first value.
static span attend_span(const pass *p, const float *q, size_t kv, size_t count) {
    const size_t d = p->config->head_dim, stride = p->config->kv_heads * d;
    span s = {.peak = -INFINITY};
    float score[SPAN], e[SPAN], ones[SPAN];
    for (size_t at = 0; at < count; at++) {
        score[at] = dot_with_key(p, q, kv + at * stride) * (1 / sqrtf((float)d));
        s.peak = fmaxf(s.peak, score[at]);
    }
    for (size_t at = 0; at < count; at++) {
        e[at] = tri_oracle_exp32(score[at] - s.peak);
        ones[at] = 1;
        const float *v = p->third.values + kv + at * stride;
        float weight = e[at];
        if (p->oracle->kv_type == TRI_KV_Q8) weight = e[at] * p->value_scales[kv + at * stride];
        for (size_t i = 0; i < d; i++) s.mixed[i] = fmaf(weight, v[i], s.mixed[i]);
    }
    s.mass = tri_oracle_sum16(e, ones, count);
    return s;
}

static void join(span *total, const span *next, size_t d) {
    const float peak = fmaxf(total->peak, next->peak);
    const float a = tri_oracle_exp32(total->peak - peak), b = tri_oracle_exp32(next->peak - peak);
    total->peak = peak;
    total->mass = fmaf(next->mass, b, total->mass * a);
    for (size_t i = 0; i < d; i++) total->mixed[i] = fmaf(next->mixed[i], b, total->mixed[i] * a);
}

static void attend(const pass *p, size_t position, size_t head) {
    const size_t d = p->config->head_dim, heads = p->config->heads, kv_heads = p->config->kv_heads;
    const size_t own = (position * heads + head) * d;
    span total = {0};
    for (size_t first = 0; first <= position; first += SPAN) {
        const size_t count = position + 1 - first < SPAN ? position + 1 - first : SPAN;
        const size_t kv = (first * kv_heads + head / (heads / kv_heads)) * d;
        const span next = attend_span(p, p->q + own, kv, count);
        if (first == 0)
            total = next;
        else
            join(&total, &next, d);
    }
    for (size_t i = 0; i < d; i++) p->mixed[own + i] = total.mixed[i] * (1 / total.mass);
}

void tri_oracle_attention(pass *p, const tri_layer *layer) {
    const tri_attention_weights *w = &layer->attention;
    const size_t d = p->config->head_dim, all = p->tokens * p->config->heads * d;
    const bool gated = p->config->gated_attention;
    float *k = p->second.values, *v = p->third.values;
    tri_oracle_project(p, &w->q, p->x.values, &layer->mixer_norm, &p->first, false);
    tri_oracle_project(p, &w->k, p->x.values, &layer->mixer_norm, &p->second, false);
    tri_oracle_project(p, &w->v, p->x.values, &layer->mixer_norm, &p->third, false);
    for (size_t i = 0; i < all; i++) {
        p->q[i] = p->first.values[gated ? i / d * 2 * d + i % d : i];
        if (gated) p->gate[i] = p->first.values[i / d * 2 * d + d + i % d];
    }
    rope(p, &w->q_norm, p->q, p->config->heads);
    rope(p, &w->k_norm, k, p->config->kv_heads);
    store(p, k, KEY_GROUP, p->key_scales);
    store(p, v, d, p->value_scales);
    for (size_t position = 0; position < p->tokens; position++)
        for (size_t head = 0; head < p->config->heads; head++) attend(p, position, head);
    for (size_t i = 0; gated && i < all; i++) p->mixed[i] = sigmoid(p->gate[i]) * p->mixed[i];
    tri_oracle_project(p, &w->o, p->mixed, &w->sub_norm, &p->x, true);
}

// ---- Gated DeltaNet ----

static float silu(float x) {
    return x / (1 + tri_oracle_exp32(-x));
}

static void filter(const pass *p, const float *taps, const float *c, float *out) {
    const size_t count = p->config->delta.taps, channels = tri_delta_channels(&p->config->delta);
    for (size_t position = 0; position < p->tokens; position++)
        for (size_t i = 0; i < channels; i++) {
            float y = 0;
            for (size_t t = 0; t < count; t++) {
                const size_t back = count - 1 - t;
                const float input = back > position ? 0 : c[(position - back) * channels + i];
                y = fmaf(taps[t * channels + i], input, y);
            }
            out[position * channels + i] = silu(y);
        }
}

static void scale_keys(pass *p, float *qkv) {
    const size_t d = p->config->delta.key_dim, heads = p->config->delta.key_heads;
    for (size_t head = 0; head < 2 * heads; head++) {
        float *x = qkv + head * d;
        float factor = 1 / tri_oracle_finite(p, sqrtf(tri_oracle_sum16(x, x, d) + 1e-6F));
        if (head < heads) factor = factor * (1 / sqrtf((float)d));
        for (size_t i = 0; i < d; i++) x[i] = x[i] * factor;
    }
}

static float softplus(float t) {
    return t <= 20 ? (float)tri_oracle_log64(1 + tri_oracle_exp64(t)) : t;
}

static void delta_rule(pass *p, const tri_delta_rule *rule, size_t h, const float *qkv,
                       const float *a, const float *b) {
    const tri_delta_config *delta = &p->config->delta;
    const size_t keys = delta->key_dim, values = delta->value_dim, heads = delta->value_heads;
    const size_t key_head = delta->tiled ? h % delta->key_heads : h / (heads / delta->key_heads);
    float *S = memset(p->state, 0, keys * values * sizeof *S);
    for (size_t position = 0; position < p->tokens; position++) {
        const float *row = qkv + position * tri_delta_channels(delta);
        const float *q = row + key_head * keys, *k = q + delta->key_heads * keys;
        const float *v = row + 2 * delta->key_heads * keys + h * values;
        const float beta = sigmoid(b[position * heads + h]);
        const float decay =
            tri_oracle_exp32(rule->a[h] * softplus(a[position * heads + h] + rule->dt_bias[h]));
        float *o = p->mixed + (position * heads + h) * values;
        for (size_t j = 0; j < values; j++) {
            float *column = S + j * keys;
            float r = 0;
            for (size_t i = 0; i < keys; i++) r = fmaf(column[i], k[i], r);
            const float change = beta * (v[j] - decay * r);
            for (size_t i = 0; i < keys; i++) column[i] = fmaf(k[i], change, decay * column[i]);
            o[j] = 0;
            for (size_t i = 0; i < keys; i++) o[j] = fmaf(column[i], q[i], o[j]);
        }
        tri_oracle_norm(p, &rule->norm, o, values);
    }
}

void tri_oracle_delta_net(pass *p, const tri_layer *layer) {
    const tri_delta_net_weights *w = &layer->delta_net;
    const tri_delta_config *delta = &p->config->delta;
    tri_oracle_project(p, &w->qkv, p->x.values, &layer->mixer_norm, &p->first, false);
    tri_oracle_project(p, &w->gate, p->x.values, &layer->mixer_norm, &p->second, false);
    tri_oracle_project(p, &w->a, p->x.values, &layer->mixer_norm, &p->third, false);
    tri_oracle_project(p, &w->b, p->x.values, &layer->mixer_norm, &p->fourth, false);

    float *qkv = p->q;
    filter(p, w->rule.taps, p->first.values, qkv);
    for (size_t position = 0; position < p->tokens; position++)
        scale_keys(p, qkv + position * tri_delta_channels(delta));
    for (size_t h = 0; h < delta->value_heads; h++)
        delta_rule(p, &w->rule, h, qkv, p->third.values, p->fourth.values);
    for (size_t i = 0; i < p->tokens * delta->value_heads * delta->value_dim; i++)
        p->mixed[i] = silu(p->second.values[i]) * p->mixed[i];
    tri_oracle_project(p, &w->out, p->mixed, &(tri_norm){0}, &p->x, true);
}
