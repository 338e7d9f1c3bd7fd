// Projections. With several tokens, the threads first share the quantisation of the inputs. With
// one, each thread quantises it for itself, so the whole operation is a single parallel loop.
#include "backend/cpu/input.h"
#include "backend/cpu/sparse.h"
#include "os/clock.h"

// Projections that take their input in the same form, and so share the work on it.
typedef struct job {
    tri_cpu_backend *cpu;
    size_t tokens;
    const tri_input *input;
    const tri_target *targets;
    size_t count;
    tri_stage stage;
    bool own_codes;   // each thread makes them
    bool second_pass; // of `reference`, over the low codes
} job;

static size_t group_of(const job *j) {
    return j->targets->projection->ternary.group;
}

static size_t code_stride(const job *j) {
    return tri_round_up(j->input->x->width, TRI_BEAT_COLS);
}

// ---- Codes ----

static tri_code_rows codes_of_token(const job *j, size_t token) {
    const tri_code_rows *all = &j->cpu->codes;
    const size_t at = token * code_stride(j), scales = group_of(j) ? at / group_of(j) : token;
    return (tri_code_rows){all->codes + at, all->low_codes + at, all->scales + scales,
                           all->low_scales + scales};
}

static tri_codes as_input(const job *j, const tri_code_rows *rows) {
    const float *scales = j->second_pass ? rows->low_scales : rows->scales;
    return (tri_codes){.values = j->second_pass ? rows->low_codes : rows->codes,
                       .tokens = j->tokens,
                       .stride = code_stride(j),
                       .scales = group_of(j) ? scales : NULL};
}

static void make_shared_codes(void *context, size_t token, size_t worker) {
    const job *j = context;
    const tri_code_rows rows = codes_of_token(j, token);
    tri_cpu_input_codes(j->cpu, j->input, j->targets->projection, token,
                        j->cpu->workers[worker].spare, &rows);
}

static const tri_codes *make_own_codes(void *context, size_t worker) {
    const job *j = context;
    tri_cpu_worker *self = &j->cpu->workers[worker];
    const double start = worker == 0 ? tri_now() : 0;
    const bool finite =
        tri_cpu_input_codes(j->cpu, j->input, j->targets->projection, 0, self->spare, &self->codes);
    if (worker == 0) j->cpu->setup.profile->repeated_seconds += tri_now() - start;
    self->input = as_input(j, &self->codes);
    return finite ? &self->input : NULL;
}

// ---- Ternary products ----

// `intmlp` takes gate and up as integers.
static bool stays_integer(const job *j) {
    return j->cpu->setup.numerics == TRI_INTMLP && j->targets[j->count - 1].use == TRI_SET_UP;
}

// Turns the sums of a matrix with one scale into values.
static void deliver(void *context, size_t product, tri_piece piece, size_t worker) {
    const job *j = context;
    const tri_row_kernels *row = j->cpu->setup.kernels->row;
    const tri_target *target = &j->targets[product];
    const tri_activations *y = target->result;
    const float *code_scales =
        j->own_codes ? j->cpu->workers[worker].codes.scales : j->cpu->codes.scales;
    const size_t n = piece.rows.end - piece.rows.first;
    for (size_t token = piece.tokens.first; token < piece.tokens.end; token++) {
        const float scale = code_scales[token] * target->projection->ternary.scale;
        const size_t at = token * y->width + piece.rows.first;
        if (target->use == TRI_ADD)
            row->add_scaled(y->sums + at, scale, n, y->values + at);
        else if (!stays_integer(j))
            row->scale(y->sums + at, scale, n, y->values + at);
        else if (piece.rows.first == 0)
            y->scales[token] = scale;
    }
}

static void deliver_token(void *context, size_t token, size_t worker) {
    const job *j = context;
    for (size_t i = 0; i < j->count; i++)
        deliver(context, i, (tri_piece){{0, j->targets[i].result->width}, {token, token + 1}},
                worker);
}

// The sparse path, for one token's gate and up, and for its down if those found enough zeros.
// Returns false for any other job.
static bool multiply_sparse(const job *j, const tri_product *products, const tri_fusion *fusion) {
    tri_sparse *sparse = j->cpu->sparse;
    if (!sparse || !j->own_codes || group_of(j)) return false;
    tri_profile *profile = j->cpu->setup.profile;
    const tri_target *last = &j->targets[j->count - 1];
    const tri_ternary *matrix = &last->projection->ternary;
    const tri_ternary *transposed = &last->projection->transposed;
    size_t skipped;
    if (j->count == 2 && last->use == TRI_SET_UP) {
        skipped = last->result->skipped = tri_sparse_gate_and_up(sparse, products, fusion);
        profile->rows_skipped += skipped;
    } else if (j->count == 1 && transposed->rows > 0 &&
               tri_sparse_pays(j->input->x->skipped, matrix->cols)) {
        skipped = tri_sparse_down(sparse, products, transposed, fusion);
        profile->columns_skipped += skipped;
        profile->bytes[j->stage] += tri_ternary_bytes(transposed) - tri_ternary_bytes(matrix);
        matrix = transposed;
    } else {
        return false;
    }
    profile->bytes[j->stage] -= skipped * tri_row_beats(matrix->cols) * TRI_BEAT_BYTES;
    return true;
}

static void multiply(job *j) {
    tri_cpu_backend *cpu = j->cpu;
    tri_multiplier *multiplier = cpu->multiplier;
    tri_product products[TRI_MAX_PRODUCTS];
    for (size_t i = 0; i < j->count; i++) {
        const tri_target *target = &j->targets[i];
        products[i] = (tri_product){.weights = &target->projection->ternary,
                                    .sums = target->result->sums,
                                    .values = target->result->values,
                                    .add = j->second_pass || target->use == TRI_ADD};
        cpu->setup.profile->bytes[j->stage] += tri_ternary_bytes(products[i].weights);
        if (target->use == TRI_SET_UP && !j->second_pass)
            cpu->setup.profile->relu2_units += j->tokens * target->result->width;
        target->result->skipped = 0;
    }
    const tri_codes input = as_input(j, &cpu->codes);
    const double start = tri_now();
    if (multiplier->multiply_fused) {
        const tri_fusion fusion = {j->own_codes ? make_own_codes : NULL,
                                   group_of(j) ? NULL : deliver, j};
        if (!multiply_sparse(j, products, &fusion))
            multiplier->multiply_fused(multiplier, &input, products, j->count, &fusion);
    } else if (multiplier->multiply(multiplier, &input, products, j->count, &cpu->failure) !=
               TRITIUM_OK) {
        tri_cpu_give_up(cpu);
    } else if (!group_of(j)) {
        tri_pool_run(cpu->setup.pool, j->tokens, deliver_token, j);
    }
    cpu->setup.profile->seconds[j->stage] += tri_now() - start;
    cpu->base.cycles = multiplier->cycles;
    cpu->base.starved_cycles = multiplier->starved_cycles;
    cpu->base.starts = multiplier->starts;
}

static void observe(const job *j) {
    const tri_backend *backend = &j->cpu->base;
    if (!backend->observer || j->stage == TRI_STAGE_HEAD) return;
    for (const tri_target *target = j->targets; target < j->targets + j->count; target++) {
        const void *sums = target->result->sums, *values = target->result->values;
        backend->observer(backend->observer_context, backend->model_layer,
                          &target->projection->ternary, group_of(j) ? values : sums, j->tokens);
    }
}

static void project_ternary(job *j) {
    tri_cpu_backend *cpu = j->cpu;
    j->own_codes = j->tokens == 1 && cpu->multiplier->multiply_fused;
    if (!j->own_codes) tri_pool_run(cpu->setup.pool, j->tokens, make_shared_codes, j);
    const size_t passes = group_of(j) && cpu->setup.numerics == TRI_REFERENCE ? 2 : 1;
    for (size_t pass = 0; pass < passes && tri_cpu_check(cpu); pass++) {
        j->second_pass = pass == 1;
        multiply(j);
    }
    if (tri_cpu_check(cpu)) observe(j);
}

// ---- Dense products. Only DeltaNet's gates are dense: a few rows, which nothing adds ----

enum { DENSE_ROWS = 8, DENSE_TOKENS = TRI_CPU_SPARE_ROWS }; // in one task

static size_t dense_runs(const job *j) {
    return tri_ceil_div(j->targets->result->width, j->tokens > 1 ? SIZE_MAX / 2 : DENSE_ROWS);
}

// Some tokens and a run of rows, of every matrix.
static void multiply_dense(void *context, size_t item, size_t worker) {
    const job *j = context;
    const size_t n = j->input->x->width, first_token = item / dense_runs(j) * DENSE_TOKENS;
    const size_t tokens = tri_min(j->tokens - first_token, DENSE_TOKENS);
    float *spare = j->cpu->workers[worker].spare;
    for (size_t i = 0; i < tokens; i++) {
        const float *z = tri_cpu_input_values(j->cpu, j->input, j->targets->projection,
                                              first_token + i, spare + i * n);
        if (z != spare + i * n) memcpy(spare + i * n, z, n * sizeof *z);
    }
    for (const tri_target *target = j->targets; target < j->targets + j->count; target++) {
        const size_t width = target->result->width, first = item % dense_runs(j) * DENSE_ROWS;
        tri_dense rows = target->projection->dense;
        rows.values = tri_dense_row(&rows, first);
        rows.rows = j->tokens > 1 ? width : tri_min(width - first, DENSE_ROWS);
        j->cpu->setup.kernels->dense(
            &(tri_dense_task){rows, NULL, rows.rows, spare, tokens,
                              tri_cpu_row(target->result, first_token) + first, width});
    }
}

static void project_dense(job *j) {
    const tri_backend_setup *setup = &j->cpu->setup;
    const double start = tri_now();
    tri_pool_run(setup->pool, dense_runs(j) * tri_ceil_div(j->tokens, DENSE_TOKENS), multiply_dense,
                 j);
    setup->profile->seconds[TRI_STAGE_RECURRENT] += tri_now() - start;
    setup->profile->bytes[TRI_STAGE_RECURRENT] +=
        j->count * tri_projection_bytes(j->targets->projection);
    tri_cpu_check(j->cpu);
}

// ---- The operation ----

void tri_cpu_project(tri_backend *backend, const tri_target *targets, size_t count,
                     tri_input input) {
    tri_cpu_backend *cpu = tri_cpu_of(backend);
    for (size_t first = 0, end = 0; first < count && cpu->tokens > 0; first = end) {
        const tri_projection *leader = targets[first].projection;
        while (end < tri_min(count, first + TRI_MAX_PRODUCTS) &&
               tri_share_input(leader, targets[end].projection))
            end++;
        job j = {.cpu = cpu,
                 .tokens = cpu->tokens,
                 .input = &input,
                 .targets = targets + first,
                 .count = end - first,
                 .stage = TRI_STAGE_TERNARY};
        if (tri_is_ternary(leader))
            project_ternary(&j);
        else
            project_dense(&j);
    }
}

void tri_cpu_project_head(tri_cpu_backend *cpu, const tri_target *target, const tri_input *input,
                          size_t tokens) {
    project_ternary(&(job){.cpu = cpu,
                           .tokens = tokens,
                           .input = input,
                           .targets = target,
                           .count = 1,
                           .stage = TRI_STAGE_HEAD});
}
