#include "model/tokens.h"

#include "base/error.h"
#include "model/projection.h"
#include "model/quantise.h"
#include "model/rope.h"
#include "model/sequence.h"

static void embed_token(void *context, size_t token, size_t worker) {
    (void)worker;
    const tritium_engine *engine = context;
    const tri_workspace *w = engine->workspace;
    const tri_dense *embedding = &engine->weights->embedding;
    const void *row = tri_dense_row(embedding, (size_t)w->places[token].token);
    for (size_t i = 0; i < embedding->cols; i++)
        w->x[token * embedding->cols + i] = tri_float_at(row, embedding->type, i);

    const size_t dim = engine->config->head_dim;
    tri_rope_rotation(w->frequencies, dim / 2, w->places[token].position,
                      w->rotations + token * dim);
}

void tri_embed(tritium_engine *engine, const tri_segment *segments, size_t count) {
    tri_workspace *w = engine->workspace;
    w->tokens = 0;
    w->overflowed = false;
    for (const tri_segment *s = segments; s < segments + count; s++)
        for (size_t i = 0; i < s->count; i++)
            w->places[w->tokens++] =
                (tri_place){s->tokens[i], &s->sequence->cache, s->sequence->length + i};
    tri_pool_run(engine->pool, w->tokens, embed_token, engine);
}

static void rotate_heads(const tritium_engine *engine, size_t token, float *heads, size_t count) {
    const size_t dim = engine->config->head_dim;
    const float *cosines = engine->workspace->rotations + token * dim;
    for (size_t head = 0; head < count; head++)
        engine->kernels->row->rotate(heads + head * dim, cosines, cosines + dim / 2, dim / 2);
}

static void rotate_and_store_token(void *context, size_t token, size_t worker) {
    const tritium_engine *engine = context;
    tri_workspace *w = engine->workspace;
    float *q = w->queries + token * w->projected[0].width;
    float *k = tri_spare_row(w, worker);
    float *v = k + w->projected[1].width;
    tri_projected_values(engine, &w->projected[0], token, q);
    tri_projected_values(engine, &w->projected[1], token, k);
    tri_projected_values(engine, &w->projected[2], token, v);
    rotate_heads(engine, token, q, engine->config->heads);
    rotate_heads(engine, token, k, engine->config->kv_heads);

    const tri_place *place = &w->places[token];
    if (!tri_kv_cache_store(place->cache, engine->kernels->row, w->layer, place->position, k, v))
        w->overflowed = true;
}

tritium_status tri_rotate_and_store(tritium_engine *engine, tritium_error *error) {
    const tri_workspace *w = engine->workspace;
    tri_pool_run(engine->pool, w->tokens, rotate_and_store_token, engine);
    if (w->overflowed && engine->kv_type == TRI_F16)
        return TRI_FAIL(error, TRITIUM_OVERFLOW,
                        "a key or value in layer %zu does not fit f16; use an f32 KV cache (--kv "
                        "f32)",
                        w->layer);
    return tri_workspace_check(w, error);
}

static void move_rows(void *rows, size_t row_bytes, size_t to, size_t from, size_t count) {
    memmove((char *)rows + to * row_bytes, (char *)rows + from * row_bytes, count * row_bytes);
}

void tri_keep_outputs(tritium_engine *engine, const tri_segment *segments, size_t count) {
    const tri_config *config = engine->config;
    tri_workspace *w = engine->workspace;
    size_t end = 0;
    w->tokens = 0;
    for (const tri_segment *s = segments; s < segments + count; s++) {
        end += s->count;
        const size_t from = end - s->outputs;
        move_rows(w->places, sizeof *w->places, w->tokens, from, s->outputs);
        move_rows(w->x, config->hidden * sizeof(float), w->tokens, from, s->outputs);
        move_rows(w->queries, config->heads * config->head_dim * sizeof(float), w->tokens, from,
                  s->outputs);
        w->tokens += s->outputs;
    }
}

typedef struct norm_job {
    const tritium_engine *engine;
    const tri_norm *norm;
} norm_job;

static void normalise_token(void *context, size_t token, size_t worker) {
    (void)worker;
    const norm_job *job = context;
    const size_t width = job->engine->config->hidden;
    tri_workspace *w = job->engine->workspace;
    float *x = w->x + token * width;
    if (!tri_normalise(job->engine->kernels->row, job->norm, x, width, x)) w->overflowed = true;
}

tritium_status tri_normalise_residual(tritium_engine *engine, const tri_norm *norm,
                                      tritium_error *error) {
    tri_pool_run(engine->pool, engine->workspace->tokens, normalise_token,
                 &(norm_job){engine, norm});
    return tri_workspace_check(engine->workspace, error);
}
