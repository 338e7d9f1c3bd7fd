// The oracle's layers and head, and its memory.
#include "oracle/oracle.h"

#include <stdlib.h>

#include "base/error.h"
#include "base/memory.h"
#include "oracle/arithmetic.h"
#include "oracle/pass.h"

typedef tri_oracle_pass pass;

static float gated(tri_activation activation, float g, float u) {
    if (activation == TRI_SILU) return (g / (1 + tri_oracle_exp32(-g))) * u;
    return (fmaxf(g, 0) * fmaxf(g, 0)) * u;
}

static void mlp(pass *p, const tri_layer *layer) {
    const tri_mlp_weights *w = &layer->mlp;
    const tri_oracle_result *gate = &p->first, *up = &p->second;
    tri_oracle_project(p, &w->gate, p->x.values, &layer->mlp_norm, gate, false);
    tri_oracle_project(p, &w->up, p->x.values, &layer->mlp_norm, up, false);
    if (p->oracle->numerics == TRI_INTMLP) {
        tri_oracle_project_intmlp(p, w, gate, up);
        return;
    }
    for (size_t i = 0; i < p->tokens * p->config->ffn; i++)
        p->mixed[i] = gated(p->config->activation, gate->values[i], up->values[i]);
    tri_oracle_project(p, &w->down, p->mixed, &w->sub_norm, &p->x, true);
}

static void run(pass *p, const tritium_token *tokens, const tri_oracle_result *logits) {
    const tri_weights *weights = p->oracle->weights;
    const size_t hidden = p->config->hidden;
    for (size_t token = 0; token < p->tokens; token++)
        tri_oracle_embed(&weights->embedding, (size_t)tokens[token], p->x.values + token * hidden);

    for (p->layer = 0; p->layer < p->config->layers && !p->overflow; p->layer++) {
        const tri_layer *layer = &weights->layers[p->layer];
        if (layer->mixer == TRI_ATTENTION)
            tri_oracle_attention(p, layer);
        else
            tri_oracle_delta_net(p, layer);
        mlp(p, layer);
    }

    for (size_t token = 0; token < p->tokens; token++)
        tri_oracle_norm(p, &weights->final_norm, p->x.values + token * hidden, hidden);
    tri_oracle_project(p, &weights->head, p->x.values, &(tri_norm){0}, logits, false);
    for (size_t i = 0; i < p->tokens * p->config->vocab; i++)
        tri_oracle_finite(p, logits->values[i]);
}

// ---- Memory ----

typedef struct blocks {
    void *held[32];
    size_t count;
    bool failed;
} blocks;

static void *take(blocks *memory, size_t count, size_t size) {
    void *block = memory->held[memory->count++] = tri_alloc(count, size);
    if (!block) memory->failed = true;
    return block;
}

static void allocate(pass *p, tri_oracle_result *logits, blocks *memory) {
    const tri_config *config = p->config;
    const size_t widest =
        tri_max(tri_max(config->hidden, config->ffn),
                tri_max(2 * config->heads * config->head_dim, tri_delta_channels(&config->delta)));
    float **rows[] = {&p->q,           &p->gate,       &p->mixed,       &p->z,
                      &p->code_scales, &p->key_scales, &p->value_scales};
    for (size_t i = 0; i < TRI_COUNT(rows); i++)
        *rows[i] = take(memory, p->tokens, widest * sizeof(float));
    tri_oracle_result *results[] = {&p->x, &p->first, &p->second, &p->third, &p->fourth};
    for (size_t i = 0; i < TRI_COUNT(results); i++) {
        results[i]->values = take(memory, p->tokens, widest * sizeof(float));
        results[i]->sums = take(memory, p->tokens, widest * sizeof(int32_t));
        results[i]->scales = take(memory, p->tokens, sizeof(float));
    }
    logits->sums = take(memory, p->tokens, config->vocab * sizeof(int32_t));
    logits->scales = take(memory, p->tokens, sizeof(float));
    p->codes = take(memory, p->tokens, widest);
    p->t = take(memory, widest, sizeof(double));
    p->row = take(memory, widest, sizeof(float));
    p->state = take(memory, config->delta.key_dim * config->delta.value_dim, sizeof(float));
}

tritium_status tri_oracle_logits(const tri_oracle *oracle, const tritium_token *tokens,
                                 size_t count, float *logits, tritium_error *error) {
    const tri_config *config = oracle->config;
    if (count > config->context)
        return TRI_FAIL(error, TRITIUM_CONTEXT_FULL,
                        "%zu tokens do not fit the model's context of %zu; give fewer", count,
                        config->context);
    for (size_t i = 0; i < count; i++)
        if (tokens[i] < 0 || (size_t)tokens[i] >= config->vocab)
            return TRI_FAIL(error, TRITIUM_BAD_ARGUMENT,
                            "token %d is not in the vocabulary, whose ids are 0 to %zu",
                            (int)tokens[i], config->vocab - 1);

    pass p = {.oracle = oracle, .config = config, .tokens = count};
    blocks memory = {0};
    tri_oracle_result result = {.values = logits};
    allocate(&p, &result, &memory);
    if (!memory.failed) run(&p, tokens, &result);
    for (size_t i = 0; i < memory.count; i++) free(memory.held[i]);

    if (memory.failed) return TRI_NO_MEMORY(error, "the oracle");
    const bool is_f16 = oracle->kv_type == TRI_KV_F16;
    if (p.overflow)
        return TRI_FAIL_OPTION(
            error, TRITIUM_OVERFLOW, is_f16 ? TRI_OPTION_F32_KV : TRI_NO_OPTION,
            "the oracle met a norm, scale, key, value or logit that is not finite%s",
            is_f16 ? "; try an f32 KV cache" : "");
    return TRITIUM_OK;
}
