#include "model/engine.h"

#include <stdlib.h>

#include "base/error.h"
#include "base/float_env.h"
#include "base/memory.h"
#include "base/version.h"
#include "model/model.h"
#include "model/workspace.h"

enum { DEFAULT_BATCH = 256, MATRICES_PER_LAYER = 7 };

static tritium_status choose_sizes(tritium_engine *engine, const tritium_engine_options *options,
                                   tritium_error *error) {
    const size_t trained = engine->config->context;
    if (options->context_length > trained)
        return TRI_FAIL(error, TRITIUM_BAD_ARGUMENT,
                        "a context of %u is longer than the model's own; choose at most %zu",
                        options->context_length, trained);
    if (options->batch > TRI_MAX_BATCH)
        return TRI_FAIL(error, TRITIUM_BAD_ARGUMENT,
                        "a batch of %u is too large; choose at most %d", options->batch,
                        TRI_MAX_BATCH);
    engine->context_length = options->context_length ? options->context_length : trained;
    engine->batch = options->batch ? options->batch : DEFAULT_BATCH;
    return TRITIUM_OK;
}

static tritium_status choose_kv(tritium_engine *engine, const char *name, tritium_error *error) {
    if (name && strcmp(name, "f16") != 0 && strcmp(name, "f32") != 0)
        return TRI_FAIL(error, TRITIUM_BAD_ARGUMENT, "unknown KV type \"%s\"; choose f16 or f32",
                        name);
    engine->kv_type = name && strcmp(name, "f32") == 0 ? TRI_F32 : TRI_F16;
    return TRITIUM_OK;
}

static tritium_status choose_head(tritium_engine *engine, const char *name, tritium_error *error) {
    if (name && strcmp(name, "screen") != 0 && strcmp(name, "full") != 0)
        return TRI_FAIL(error, TRITIUM_BAD_ARGUMENT, "unknown head \"%s\"; choose screen or full",
                        name);
    const bool has_screen = engine->weights->screen.rows > 0;
    engine->use_screen = name ? strcmp(name, "screen") == 0 : has_screen;
    if (engine->use_screen && !has_screen)
        return TRI_FAIL(error, TRITIUM_UNSUPPORTED,
                        "this file has no screen for its head; convert it again to add one, or "
                        "choose the full head");
    return TRITIUM_OK;
}

static tritium_status start_backend(tritium_engine *engine, const char *name,
                                    tritium_error *error) {
    const size_t count = engine->config->layers * MATRICES_PER_LAYER;
    engine->matrices = tri_alloc(count, sizeof(const tri_ternary *));
    if (!engine->matrices) return TRI_NO_MEMORY(error, "the engine");
    for (size_t i = 0; i < engine->config->layers; i++) {
        const tri_layer *l = &engine->weights->layers[i];
        const tri_ternary *const matrices[MATRICES_PER_LAYER] = {
            &l->q.matrix,    &l->k.matrix,  &l->v.matrix,   &l->o.matrix,
            &l->gate.matrix, &l->up.matrix, &l->down.matrix};
        memcpy(engine->matrices + i * MATRICES_PER_LAYER, matrices, sizeof matrices);
    }
    const tri_multiplier_setup setup = {engine->matrices, count, engine->batch, engine->kernels,
                                        engine->pool};
    return tri_multiplier_create(name, &setup, &engine->backend, error);
}

static tritium_status start(tritium_engine *engine, const tritium_engine_options *options,
                            tritium_error *error) {
    TRI_TRY(choose_sizes(engine, options, error));
    TRI_TRY(choose_kv(engine, options->kv, error));
    TRI_TRY(choose_head(engine, options->head, error));
    TRI_TRY(tri_numerics_choose(options->numerics, engine->config, engine->weights,
                                &engine->numerics, error));
    TRI_TRY(tri_kernels_find(options->kernel, &engine->kernels, error));
    TRI_TRY(tri_pool_create(options->threads, &engine->pool, error));
    TRI_TRY(start_backend(engine, options->backend, error));
    return tri_workspace_create(engine, &engine->workspace, error);
}

tritium_status tritium_engine_create(const tritium_model *model,
                                     const tritium_engine_options *options, tritium_engine **engine,
                                     tritium_error *error) {
    if (engine) *engine = NULL;
    if (!model || !engine) return TRI_GIVEN_NULL(error, __func__);
    tritium_engine_options chosen = TRITIUM_INIT(tritium_engine_options);
    TRI_TRY(tri_struct_import(&chosen, sizeof chosen, options, error));

    tritium_engine *made = tri_alloc(1, sizeof *made);
    if (!made) return TRI_NO_MEMORY(error, "the engine");
    *made = (tritium_engine){.model = model, .config = &model->config, .weights = &model->weights};
    const fenv_t callers = tri_use_default_fenv();
    const tritium_status status = start(made, &chosen, error);
    fesetenv(&callers);
    if (status == TRITIUM_OK)
        *engine = made;
    else
        tritium_engine_destroy(made);
    return status;
}

void tritium_engine_destroy(tritium_engine *engine) {
    if (!engine) return;
    tri_free_aligned(engine->lent_scratch);
    tri_workspace_destroy(engine->workspace);
    if (engine->backend) engine->backend->destroy(engine->backend);
    free(engine->matrices);
    tri_pool_destroy(engine->pool);
    free(engine);
}

void tritium_engine_describe(const tritium_engine *engine, tritium_engine_options *options) {
    const tritium_engine_options in_force = {
        .threads = (uint32_t)tri_pool_threads(engine->pool),
        .context_length = (uint32_t)engine->context_length,
        .batch = (uint32_t)engine->batch,
        .kernel = engine->kernels->name,
        .backend = engine->backend->name,
        .numerics = tri_numerics_name(engine->numerics),
        .kv = engine->kv_type == TRI_F16 ? "f16" : "f32",
        .head = engine->use_screen ? "screen" : "full",
    };
    tri_struct_export(options, &in_force, sizeof in_force);
}
