#include "model/projection.h"

#include <math.h>

#include "base/error.h"
#include "model/quantise.h"
#include "os/clock.h"

typedef struct input_job {
    const tritium_engine *engine;
    const float *input;
    size_t width;
    const tri_norm *norm, *own_norm;
} input_job;

static int8_t *codes_of(const input_job *job, size_t token) {
    return job->engine->workspace->codes + token * tri_round_up(job->width, TRI_BEAT_COLS);
}

static void keep_step(tri_workspace *w, size_t token, float step) {
    w->steps[token] = step;
    if (!isfinite(step)) w->overflowed = true;
}

static void quantise_token(void *context, size_t token, size_t worker) {
    static const tri_norm NO_NORM = {0};
    const input_job *job = context;
    const tri_row_kernels *row = job->engine->kernels->row;
    tri_workspace *w = job->engine->workspace;
    float *normalised = tri_spare_row(w, worker);
    const float *x = job->input + token * job->width;

    // Only the last norm can be folded into the step, and `reference` folds none.
    const bool has_own = job->own_norm->gain != NULL;
    const tri_norm *computed[2] = {has_own ? job->norm : &NO_NORM, &NO_NORM};
    const tri_norm *folded = has_own ? job->own_norm : job->norm;
    if (job->engine->numerics == TRI_REFERENCE) {
        computed[1] = folded;
        folded = &NO_NORM;
    }
    for (size_t i = 0; i < TRI_COUNT(computed); i++) {
        if (!computed[i]->gain) continue;
        if (!tri_normalise(row, computed[i], x, job->width, normalised)) w->overflowed = true;
        x = normalised;
    }
    keep_step(w, token, tri_quantise(row, folded, x, job->width, codes_of(job, token)));
}

static void quantise_gated_token(void *context, size_t token, size_t worker) {
    (void)worker;
    const input_job *job = context;
    tri_workspace *w = job->engine->workspace;
    const tri_projected *gate = &w->projected[0];
    const tri_projected *up = &w->projected[1];
    const size_t at = token * job->width;
    keep_step(w, token,
              tri_quantise_gated(job->engine->kernels->row, job->norm, gate->sums + at,
                                 gate->scales[token], up->sums + at, up->scales[token], job->width,
                                 codes_of(job, token)));
}

// Multiplies the workspace's codes by `count` matrices, into `results`.
static tritium_status multiply(tritium_engine *engine, const tri_projection *const *projections,
                               size_t count, tri_projected *results, tritium_error *error) {
    const tri_workspace *w = engine->workspace;
    TRI_TRY(tri_workspace_check(w, error));

    tri_product products[TRI_MAX_PRODUCTS];
    for (size_t i = 0; i < count; i++) {
        const tri_ternary *matrix = &projections[i]->matrix;
        products[i] = (tri_product){.weights = matrix, .sums = results[i].sums};
        results[i].width = matrix->rows;
        for (size_t t = 0; t < w->tokens; t++) results[i].scales[t] = w->steps[t] * matrix->scale;
        engine->profile.bytes[TRI_STAGE_TERNARY] += tri_ternary_bytes(matrix);
    }

    const size_t stride = tri_round_up(projections[0]->matrix.cols, TRI_BEAT_COLS);
    const tri_codes input = {.values = w->codes, .tokens = w->tokens, .stride = stride};
    const double start = tri_now();
    TRI_TRY(engine->backend->multiply(engine->backend, &input, products, count, error));
    engine->profile.seconds[TRI_STAGE_TERNARY] += tri_now() - start;

    for (size_t i = 0; i < count && engine->observer; i++)
        engine->observer(engine->observer_context, w->layer, products[i].weights, products[i].sums,
                         w->tokens);
    return TRITIUM_OK;
}

tritium_status tri_project(tritium_engine *engine, const float *input, const tri_norm *norm,
                           const tri_projection *const *projections, tritium_error *error) {
    tri_workspace *w = engine->workspace;
    size_t count = 1;
    while (projections[count]) count++;

    // Projections share their codes, and so one job, unless each has its own norm.
    const size_t together = projections[0]->own_norm.gain ? 1 : count;
    for (size_t i = 0; i < count; i += together) {
        input_job job = {engine, input, projections[i]->matrix.cols, norm,
                         &projections[i]->own_norm};
        tri_pool_run(engine->pool, w->tokens, quantise_token, &job);
        TRI_TRY(multiply(engine, projections + i, together, w->projected + i, error));
    }
    return TRITIUM_OK;
}

static void gate_token(void *context, size_t token, size_t worker) {
    const tritium_engine *engine = context;
    const tri_workspace *w = engine->workspace;
    const size_t width = engine->config->ffn;
    float *gate = w->gated + token * width;
    float *up = tri_spare_row(w, worker);
    tri_projected_values(engine, &w->projected[0], token, gate);
    tri_projected_values(engine, &w->projected[1], token, up);
    if (engine->config->activation == TRI_RELU2)
        engine->kernels->row->relu2_gate(gate, up, width, gate);
    else
        engine->kernels->row->silu_gate(gate, up, width, gate);
}

tritium_status tri_project_gated(tritium_engine *engine, const tri_norm *norm,
                                 const tri_projection *down, tritium_error *error) {
    tri_workspace *w = engine->workspace;
    const tri_projection *const projections[] = {down, NULL};
    if (engine->numerics != TRI_INTMLP) {
        tri_pool_run(engine->pool, w->tokens, gate_token, engine);
        return tri_project(engine, w->gated, norm, projections, error);
    }
    input_job job = {.engine = engine, .width = down->matrix.cols, .norm = norm};
    tri_pool_run(engine->pool, w->tokens, quantise_gated_token, &job);
    return multiply(engine, projections, 1, w->projected, error);
}

static void add_token(void *context, size_t token, size_t worker) {
    (void)worker;
    const tritium_engine *engine = context;
    const tri_projected *result = &engine->workspace->projected[0];
    const size_t at = token * result->width;
    engine->kernels->row->add_scaled(result->sums + at, result->scales[token], result->width,
                                     engine->workspace->x + at);
}

void tri_add_to_residual(tritium_engine *engine) {
    tri_pool_run(engine->pool, engine->workspace->tokens, add_token, engine);
}
