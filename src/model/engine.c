#include "model/engine.h"

#include <stdlib.h>

#include "base/error.h"
#include "base/float_env.h"
#include "base/memory.h"
#include "base/version.h"
#include "model/model.h"
#include "model/rope.h"

enum { DEFAULT_BATCH = 256 };

// ---- Choices ----

static const char *const NUMERICS_NAMES[] = {"reference", "folded", "intmlp"};

const char *tri_numerics_name(tri_numerics numerics) {
    return NUMERICS_NAMES[numerics];
}

// Why a model cannot use intmlp, or NULL.
static const char *intmlp_obstacle(const tri_config *config, const tri_weights *weights) {
    if (config->activation != TRI_RELU2) return "its activation is not relu2";
    if (config->hidden > TRI_INTMLP_MAX_HIDDEN) return "its gated product may not fit 64 bits";
    if (config->hadamard_block) return "its inputs are rotated";
    for (size_t i = 0; i < config->layers; i++) {
        const tri_mlp_weights *mlp = &weights->layers[i].mlp;
        if (!mlp->sub_norm.gain) return "its MLP has no sub-norm";
        if (mlp->down.own_norm.gain) return "its projections have their own norms";
        if (mlp->gate.ternary.group || mlp->up.ternary.group || mlp->down.ternary.group)
            return "it has group scales";
    }
    return NULL;
}

tritium_status tri_numerics_choose(const char *name, const tri_config *config,
                                   const tri_weights *weights, tri_numerics *numerics,
                                   tritium_error *error) {
    const char *obstacle = intmlp_obstacle(config, weights);
    *numerics = obstacle ? TRI_FOLDED : TRI_INTMLP;
    if (!name) return TRITIUM_OK;
    for (tri_numerics mode = TRI_REFERENCE; mode <= TRI_INTMLP; mode++) {
        if (strcmp(name, NUMERICS_NAMES[mode]) != 0) continue;
        if (mode == TRI_INTMLP && obstacle)
            return TRI_FAIL(error, TRITIUM_UNSUPPORTED,
                            "this model cannot use numerics \"intmlp\": %s; choose folded or "
                            "reference",
                            obstacle);
        *numerics = mode;
        return TRITIUM_OK;
    }
    return TRI_FAIL(error, TRITIUM_BAD_ARGUMENT,
                    "unknown numerics \"%s\"; choose reference, folded or intmlp", name);
}

tritium_status tritium_kernel_find(const char *kernel, const char **found, tritium_error *error) {
    if (!found) return TRI_GIVEN_NULL(error, __func__);
    *found = NULL;
    const tri_kernels *kernels;
    TRI_TRY(tri_kernels_find(kernel, &kernels, error));
    *found = kernels->name;
    return TRITIUM_OK;
}

static tritium_status choose_sizes(tritium_engine *engine, const tritium_engine_options *options,
                                   tritium_error *error) {
    const size_t trained = engine->config->context;
    if (options->context_length > trained)
        return TRI_FAIL(error, TRITIUM_BAD_ARGUMENT,
                        "a context of %u is longer than the model's own; choose at most %zu",
                        options->context_length, trained);
    if (options->batch > TRITIUM_MAX_BATCH)
        return TRI_FAIL(error, TRITIUM_BAD_ARGUMENT,
                        "a batch of %u is too large; choose at most %d", options->batch,
                        TRITIUM_MAX_BATCH);
    engine->context_length = options->context_length ? options->context_length : trained;
    engine->batch = options->batch ? options->batch : DEFAULT_BATCH;
    return TRITIUM_OK;
}

static tritium_status choose_head(tritium_engine *engine, const char *name, tritium_error *error) {
    if (name && strcmp(name, "screen") != 0 && strcmp(name, "full") != 0)
        return TRI_FAIL(error, TRITIUM_BAD_ARGUMENT, "unknown head \"%s\"; choose screen or full",
                        name);
    const bool has_screen = engine->weights->screen.rows > 0;
    engine->use_screen = name ? strcmp(name, "screen") == 0 : has_screen;
    if (engine->use_screen && tri_is_ternary(&engine->weights->head))
        return TRI_FAIL(
            error, TRITIUM_UNSUPPORTED,
            "this model's head is ternary, and so needs no screen; choose the full head");
    if (engine->use_screen && !has_screen)
        return TRI_FAIL(error, TRITIUM_UNSUPPORTED,
                        "this file has no screen for its head; convert it again to add one, or "
                        "choose the full head");
    return TRITIUM_OK;
}

// ---- Creating, destroying and describing ----

static tritium_status start_caches(tritium_engine *engine, tritium_error *error) {
    const tri_config *config = engine->config;
    const size_t state_bytes =
        tri_layers_with(config, TRI_DELTA_NET) * tri_layer_state_bytes(&config->delta);
    engine->blocks =
        (tri_block_pool){.block_bytes = {[TRI_KV_PAGE] = tri_kv_page_bytes(&engine->kv_shape),
                                         [TRI_RECURRENT_STATE] = state_bytes},
                         .evict = tri_snapshots_evict,
                         .evict_context = &engine->snapshots,
                         .device = engine->backend->device_memory};
    engine->snapshots.pool = &engine->blocks;
    if (state_bytes == 0) return TRITIUM_OK;
    return tri_block_data_create(&engine->blocks, TRI_RECURRENT_STATE, &engine->zero_state, error);
}

static size_t list_matrices(const tritium_engine *engine, const tri_ternary **matrices) {
    size_t count = 0;
    for (size_t i = 0; i < engine->config->layers; i++) {
        tri_named_projection list[TRI_MAX_LAYER_PROJECTIONS];
        const size_t listed = tri_layer_projections(&engine->weights->layers[i], list);
        for (size_t j = 0; j < listed; j++)
            if (tri_is_ternary(list[j].projection))
                matrices[count++] = &list[j].projection->ternary;
    }
    if (tri_is_ternary(&engine->weights->head)) matrices[count++] = &engine->weights->head.ternary;
    return count;
}

static tritium_status start_backend(tritium_engine *engine, const char *name,
                                    tritium_error *error) {
    const tri_config *config = engine->config;
    const tri_ternary **matrices =
        tri_alloc(config->layers * TRI_MAX_LAYER_PROJECTIONS + 1, sizeof(const tri_ternary *));
    tri_buffer arrays = {0};
    tri_weights_list_arrays(engine->weights, config, &arrays);
    if (!matrices || arrays.failed) {
        free((void *)matrices);
        tri_buffer_free(&arrays);
        return TRI_NO_MEMORY(error, "the engine");
    }
    engine->kv_shape = (tri_kv_shape){tri_layers_with(config, TRI_ATTENTION), config->kv_heads,
                                      config->head_dim, engine->kv_type};
    float frequencies[TRI_MAX_HEAD_DIM / 2];
    tri_rope_frequencies(&config->rope, frequencies);
    const size_t mixed = tri_max(config->heads * config->head_dim,
                                 config->delta.value_heads * config->delta.value_dim);
    const tri_backend_setup setup = {.matrices = matrices,
                                     .matrix_count = list_matrices(engine, matrices),
                                     .arrays = (const void *)arrays.data,
                                     .array_count = arrays.size / sizeof(tri_weight_array),
                                     .device = engine->device,
                                     .max_tokens = engine->batch,
                                     .context = engine->context_length,
                                     .widest = tri_max(tri_max(config->hidden, config->ffn), mixed),
                                     .hidden = config->hidden,
                                     .vocab = config->vocab,
                                     .hadamard_block = config->hadamard_block,
                                     .numerics = engine->numerics,
                                     .kv = engine->kv_shape,
                                     .query_heads = config->heads,
                                     .rope_frequencies = frequencies,
                                     .rope_pairs = config->rope.dim / 2,
                                     .rope_amplitude = tri_rope_amplitude(&config->rope),
                                     .delta = config->delta,
                                     .kernels = engine->kernels,
                                     .pool = engine->pool,
                                     .profile = &engine->profile};
    const tritium_status status = tri_backend_create(name, &setup, &engine->backend, error);
    free((void *)matrices);
    tri_buffer_free(&arrays);
    return status;
}

// A GPU reads the whole head faster than the CPU scans the screen.
static void adapt_head_to_backend(tritium_engine *engine, const char *name) {
    if (!name && engine->backend->device_memory) engine->use_screen = false;
    if (!engine->use_screen && !engine->config->embeds)
        engine->backend->expected_head = &engine->weights->head;
}

static uint64_t count_token_bytes(const tritium_engine *engine) {
    const tri_config *config = engine->config;
    uint64_t bytes = engine->use_screen
                         ? config->vocab * tri_screen_row_bytes(config->hidden, tri_screen_bits(0))
                         : tri_projection_bytes(&engine->weights->head);
    for (size_t i = 0; i < config->layers; i++)
        bytes += tri_layer_bytes(&engine->weights->layers[i]);
    return bytes;
}

static tritium_status start_network(tritium_engine *engine, tritium_error *error) {
    engine->token_bytes = count_token_bytes(engine);
    engine->network = (tri_network){
        .config = engine->config, .weights = engine->weights, .backend = engine->backend};
    engine->segments = tri_alloc(engine->batch, sizeof *engine->segments);
    if (engine->segments && tri_network_allocate(&engine->network)) return TRITIUM_OK;
    return TRI_FAIL(error, TRITIUM_OUT_OF_MEMORY,
                    "out of memory for a batch of %zu tokens; make it smaller", engine->batch);
}

static tritium_status start_threads(tritium_engine *engine, const tritium_engine_options *options,
                                    tritium_error *error) {
    if (!options->threads_from) return tri_pool_create(options->threads, &engine->pool, error);
    engine->pool = tri_pool_retain(options->threads_from->pool);
    if (options->threads == 0 || options->threads == tri_pool_threads(engine->pool))
        return TRITIUM_OK;
    return TRI_FAIL(error, TRITIUM_BAD_ARGUMENT,
                    "%u threads cannot be had from an engine with %zu; leave one of the two out",
                    options->threads, tri_pool_threads(engine->pool));
}

static tritium_status start(tritium_engine *engine, const tritium_engine_options *options,
                            tritium_error *error) {
    TRI_TRY(choose_sizes(engine, options, error));
    TRI_TRY(tri_kv_type_find(options->kv, &engine->kv_type, error));
    TRI_TRY(choose_head(engine, options->head, error));
    TRI_TRY(tri_numerics_choose(options->numerics, engine->config, engine->weights,
                                &engine->numerics, error));
    TRI_TRY(tri_kernels_find(options->kernel, &engine->kernels, error));
    TRI_TRY(start_threads(engine, options, error));
    engine->device = options->device;
    TRI_TRY(start_backend(engine, options->backend, error));
    adapt_head_to_backend(engine, options->head);
    TRI_TRY(start_caches(engine, error));
    return start_network(engine, error);
}

// `*engine` is the caller's to destroy, even after a failure.
static tritium_status create(const tritium_model *model, const tritium_engine_options *options,
                             tritium_engine **engine, tritium_error *error) {
    *engine = tri_alloc(1, sizeof **engine);
    if (!*engine) return TRI_NO_MEMORY(error, "the engine");
    **engine =
        (tritium_engine){.model = model, .config = &model->config, .weights = &model->weights};
    const fenv_t callers = tri_use_default_fenv();
    const tritium_status status = start(*engine, options, error);
    fesetenv(&callers);
    return status;
}

static tritium_status require_same_vocabulary(const tritium_model *model,
                                              const tritium_model *draft, tritium_error *error) {
    if (draft->config.vocab != model->config.vocab)
        return TRI_FAIL(error, TRITIUM_BAD_ARGUMENT,
                        "it has %zu tokens and the model %zu; choose one with the same vocabulary",
                        draft->config.vocab, model->config.vocab);
    if (!model->tokenizer || !draft->tokenizer) return TRITIUM_OK;
    for (tritium_token token = 0; (size_t)token < model->config.vocab; token++) {
        const tri_span ours = tri_token_text(model->tokenizer, token);
        const tri_span theirs = tri_token_text(draft->tokenizer, token);
        if (ours.size != theirs.size ||
            (ours.size && memcmp(ours.data, theirs.data, ours.size) != 0))
            return TRI_FAIL(error, TRITIUM_BAD_ARGUMENT,
                            "its token %d is not the model's; choose one with the same vocabulary",
                            token);
    }
    return TRITIUM_OK;
}

static tritium_status add_draft_engine(tritium_engine *engine, const tritium_model *model,
                                       tritium_error *error) {
    const tritium_engine_options options = {
        .size = sizeof options,
        .context_length = (uint32_t)tri_min(engine->context_length, model->config.context),
        .batch = (uint32_t)engine->batch,
        .kernel = engine->kernels->name,
        .backend = engine->backend->device_memory ? engine->backend->name : NULL,
        .kv = tri_kv_type_name(engine->kv_type),
        .threads_from = engine,
        .device = engine->device};
    tritium_status status = require_same_vocabulary(engine->model, model, error);
    if (status == TRITIUM_OK) status = create(model, &options, &engine->draft, error);
    if (status != TRITIUM_OK) tri_error_prefix(error, "the draft model");
    return status;
}

tritium_status tritium_engine_create(const tritium_model *model,
                                     const tritium_engine_options *options, tritium_engine **engine,
                                     tritium_error *error) {
    if (engine) *engine = NULL;
    if (!model || !engine) return TRI_GIVEN_NULL(error, __func__);
    tritium_engine_options chosen = TRITIUM_INIT(tritium_engine_options);
    TRI_TRY(tri_struct_import(&chosen, sizeof chosen, options, error));

    tritium_engine *made;
    tritium_status status = create(model, &chosen, &made, error);
    if (status == TRITIUM_OK && chosen.draft_model)
        status = add_draft_engine(made, chosen.draft_model, error);
    if (status != TRITIUM_OK) {
        tritium_engine_destroy(made);
        return status;
    }
    tri_engine_set_budget(made, chosen.cache_bytes);
    *engine = made;
    return TRITIUM_OK;
}

void tritium_engine_destroy(tritium_engine *engine) {
    while (engine) {
        tritium_engine *draft = engine->draft;
        tri_free_aligned(engine->chooser);
        tri_snapshots_trim(&engine->snapshots, 0);
        tri_block_pool_free(&engine->blocks);
        tri_block_data_destroy(&engine->blocks, engine->zero_state);
        free(engine->segments);
        if (engine->backend) engine->backend->destroy(engine->backend);
        tri_pool_destroy(engine->pool);
        free(engine);
        engine = draft;
    }
}

void tritium_engine_describe(const tritium_engine *engine, tritium_engine_options *options) {
    const tritium_engine_options in_force = {
        .threads = (uint32_t)tri_pool_threads(engine->pool),
        .context_length = (uint32_t)engine->context_length,
        .batch = (uint32_t)engine->batch,
        .kernel = engine->kernels->name,
        .backend = engine->backend->name,
        .numerics = tri_numerics_name(engine->numerics),
        .kv = tri_kv_type_name(engine->kv_type),
        .head = engine->use_screen ? "screen" : "full",
        .cache_bytes = engine->cache_bytes,
        .draft_model = engine->draft ? engine->draft->model : NULL,
        .device = engine->device,
    };
    tri_struct_export(options, &in_force, sizeof in_force);
}

void tritium_engine_get_statistics(const tritium_engine *engine,
                                   tritium_engine_statistics *statistics) {
    const tritium_engine_statistics totals = {.cycles = engine->backend->cycles,
                                              .starved_cycles = engine->backend->starved_cycles,
                                              .starts = engine->backend->starts};
    tri_struct_export(statistics, &totals, sizeof totals);
}

// ---- The caches' budget ----

// A page or a state is held twice while it is copied.
static uint64_t full_context_bytes(const tritium_engine *engine) {
    const size_t *bytes = engine->blocks.block_bytes;
    const uint64_t pages = tri_ceil_div(engine->context_length, TRI_SPAN) + 1;
    return pages * bytes[TRI_KV_PAGE] + 2 * bytes[TRI_RECURRENT_STATE];
}

uint64_t tri_engine_sequence_bytes(const tritium_engine *engine) {
    return full_context_bytes(engine) + (engine->draft ? full_context_bytes(engine->draft) : 0);
}

void tri_engine_set_budget(tritium_engine *engine, uint64_t bytes) {
    engine->blocks.budget = engine->cache_bytes = bytes;
    if (!engine->draft || bytes == 0) return;
    const double share =
        (double)full_context_bytes(engine->draft) / (double)tri_engine_sequence_bytes(engine);
    const uint64_t draft_bytes = (uint64_t)(share * (double)bytes);
    engine->blocks.budget -= draft_bytes;
    engine->draft->blocks.budget = draft_bytes > 0 ? draft_bytes : 1; // 0 would be no limit
}

// ---- Exact logits ----

static tritium_status run_head(tritium_engine *engine, const tri_head_request *request,
                               tritium_error *error) {
    const fenv_t callers = tri_use_default_fenv();
    const tritium_status status = engine->backend->head(engine->backend, request, error);
    fesetenv(&callers);
    return status;
}

tritium_status tri_head_logits(tritium_engine *engine, const float *hidden, size_t count,
                               float *logits, tritium_error *error) {
    if (count == 0) return TRITIUM_OK;
    const tri_projection *head = &engine->weights->head;
    return run_head(
        engine, &(tri_head_request){head, hidden, count, NULL, tri_projection_rows(head), logits},
        error);
}

tritium_status tri_head_rows(tritium_engine *engine, const float *hidden, const uint32_t *rows,
                             size_t row_count, float *logits, tritium_error *error) {
    return run_head(engine,
                    &(tri_head_request){&engine->weights->head, hidden, 1, rows, row_count, logits},
                    error);
}
