// The transformer, in the order of docs/numerics.md. Each step covers every token of the pass.
#include "model/forward.h"

#include "base/error.h"
#include "base/float_env.h"
#include "model/attention.h"
#include "model/projection.h"
#include "model/sequence.h"
#include "model/tokens.h"

#define PROJECTIONS(...) ((const tri_projection *const[]){__VA_ARGS__, NULL})

// q, k, v = W norm(x); q and k are rotated; k and v join the cache.
static tritium_status read_tokens(tritium_engine *engine, const tri_layer *layer,
                                  tritium_error *error) {
    TRI_TRY(tri_project(engine, engine->workspace->x, &layer->attention_norm,
                        PROJECTIONS(&layer->q, &layer->k, &layer->v), error));
    return tri_rotate_and_store(engine, error);
}

// x += o(norm(attention(q, cache)))
static tritium_status attend(tritium_engine *engine, const tri_layer *layer, tritium_error *error) {
    tri_attend(engine);
    TRI_TRY(tri_project(engine, engine->workspace->attended, &layer->attention_sub_norm,
                        PROJECTIONS(&layer->o), error));
    tri_add_to_residual(engine);
    return TRITIUM_OK;
}

// h = norm(x); x += down(norm(activation(gate(h)) * up(h)))
static tritium_status feed_forward(tritium_engine *engine, const tri_layer *layer,
                                   tritium_error *error) {
    TRI_TRY(tri_project(engine, engine->workspace->x, &layer->mlp_norm,
                        PROJECTIONS(&layer->gate, &layer->up), error));
    TRI_TRY(tri_project_gated(engine, &layer->mlp_sub_norm, &layer->down, error));
    tri_add_to_residual(engine);
    return TRITIUM_OK;
}

static tritium_status transform(tritium_engine *engine, const tri_segment *segments, size_t count,
                                tritium_error *error) {
    tri_workspace *pass = engine->workspace;
    const size_t layers = engine->config->layers;

    tri_embed(engine, segments, count);
    for (size_t i = 0; i < layers; i++) {
        const tri_layer *layer = &engine->weights->layers[i];
        pass->layer = i;
        TRI_TRY(read_tokens(engine, layer, error));

        // Later tokens need nothing of this one beyond its last keys and values.
        if (i + 1 == layers) tri_keep_outputs(engine, segments, count);
        if (pass->tokens == 0) return TRITIUM_OK;

        TRI_TRY(attend(engine, layer, error));
        TRI_TRY(feed_forward(engine, layer, error));
    }
    return tri_normalise_residual(engine, &engine->weights->final_norm, error);
}

static tritium_status make_room(const tritium_engine *engine, const tri_segment *segments,
                                size_t count, tritium_error *error) {
    size_t tokens = 0;
    for (const tri_segment *s = segments; s < segments + count; s++) {
        tritium_sequence *sequence = s->sequence;
        TRI_TRY(tri_sequence_admit(sequence, sequence->length, s->tokens, s->count, error));
        TRI_TRY(tri_kv_cache_reserve(&sequence->cache, sequence->length + s->count, error));
        tokens += s->count;
    }
    if (tokens == 0 || tokens > engine->batch)
        return TRI_FAIL(error, TRITIUM_BAD_ARGUMENT, "a pass takes 1 to %zu tokens, not %zu",
                        engine->batch, tokens);
    return TRITIUM_OK;
}

tritium_status tri_forward(tritium_engine *engine, const tri_segment *segments, size_t count,
                           const float **hidden, tritium_error *error) {
    TRI_TRY(make_room(engine, segments, count, error));

    const fenv_t callers = tri_use_default_fenv();
    const tritium_status status = transform(engine, segments, count, error);
    fesetenv(&callers);
    if (status != TRITIUM_OK) return status;

    for (const tri_segment *s = segments; s < segments + count; s++)
        for (size_t i = 0; i < s->count; i++)
            s->sequence->tokens[s->sequence->length++] = s->tokens[i];
    *hidden = engine->workspace->x;
    return TRITIUM_OK;
}
