// The steps that read a matrix: the embedding, projections and the head.
#include <math.h>

#include "backend/cpu/cpu.h"
#include "backend/cpu/quantise.h"
#include "base/error.h"
#include "base/memory.h"
#include "os/clock.h"

// Projections that take their input in the same form, and so share the work on it.
typedef struct job {
    tri_cpu_backend *cpu;
    size_t tokens;
    tri_input input;
    const tri_target *targets;
    size_t count;
    tri_stage stage;
} job;

static const tri_row_kernels *row_kernels(const job *j) {
    return j->cpu->setup.kernels->row;
}

// ---- The embedding ----

static void widen_ternary_row(const tri_ternary *table, size_t row, float *values) {
    const size_t groups = tri_row_groups(table->cols, table->group);
    const tri_beat *beats = table->beats + row * tri_row_beats(table->cols);
    for (size_t first = 0; first < table->cols; first += TRI_BEAT_COLS) {
        const float scale =
            groups
                ? tri_f16_widen(table->scales[tri_scale_index(groups, row, first / table->group)])
                : table->scale;
        for (size_t i = first; i < tri_min(first + TRI_BEAT_COLS, table->cols); i++)
            values[i] = (float)tri_trit_at(beats, i) * scale;
    }
}

static void embed_token(void *context, size_t token, size_t worker) {
    (void)worker;
    const job *j = context;
    const tri_projection *table = j->targets->projection;
    const size_t id = (size_t)j->cpu->places[token].token, width = j->targets->result->width;
    float *x = tri_cpu_row(j->cpu, j->targets->result, token);
    if (tri_is_ternary(table)) {
        widen_ternary_row(&table->ternary, id, x);
    } else {
        const void *row = tri_dense_row(&table->dense, id);
        for (size_t i = 0; i < width; i++) x[i] = tri_float_at(row, table->dense.type, i);
    }
    if (!table->rotation.signs) return;
    row_kernels(j)->hadamard(x, NULL, table->rotation.block, width);
    row_kernels(j)->normalise(x, 1, table->rotation.signs, width, x);
}

void tri_cpu_embed(tri_backend *backend, tri_activations *x, const tri_projection *table) {
    job j = {.cpu = tri_cpu_of(backend), .targets = &(tri_target){x, table, false}};
    tri_pool_run(j.cpu->setup.pool, j.cpu->tokens, embed_token, &j);
}

// ---- A projection's input, token by token. `spare` is where a changed row goes ----

static const float *gated_row(const job *j, size_t token, float *spare) {
    const float *x = tri_cpu_row(j->cpu, j->input.x, token);
    if (!j->input.gate) return x;
    const float *gate = tri_cpu_row(j->cpu, j->input.gate, token);
    const size_t n = j->input.x->width;
    switch (j->input.activation) {
    case TRI_RELU2: row_kernels(j)->relu2_gate(gate, x, n, spare); break;
    case TRI_SILU: row_kernels(j)->silu_gate(gate, x, n, spare); break;
    case TRI_SIGMOID: row_kernels(j)->sigmoid_gate(gate, x, n, spare); break;
    }
    return spare;
}

// The input after its gate, norms and rotation. With `folded`, the last norm is left in it instead.
static const float *input_row(const job *j, size_t token, float *spare, tri_norm *folded) {
    const tri_projection *projection = j->targets->projection;
    const size_t n = j->input.x->width;
    tri_norm norms[] = {j->input.norm, projection->own_norm};
    if (folded) {
        tri_norm *last = &norms[projection->own_norm.gain != NULL];
        *folded = *last;
        *last = (tri_norm){0};
    }
    const float *x = gated_row(j, token, spare);
    for (size_t i = 0; i < TRI_COUNT(norms); i++) {
        if (!norms[i].gain) continue;
        if (!tri_normalise(row_kernels(j), &norms[i], x, n, spare)) j->cpu->overflowed = true;
        x = spare;
    }
    if (!projection->rotation.signs) return x;
    if (x != spare) memcpy(spare, x, n * sizeof *x);
    row_kernels(j)->hadamard(spare, projection->rotation.signs, projection->rotation.block, n);
    return spare;
}

static size_t code_stride(const job *j) {
    return tri_round_up(j->input.x->width, TRI_BEAT_COLS);
}

static void keep_token(void *context, size_t token, size_t worker) {
    (void)worker;
    const job *j = context;
    const size_t n = j->input.x->width;
    float *plain = j->cpu->plain + token * n;
    const float *x = input_row(j, token, plain, NULL);
    if (x != plain) memcpy(plain, x, n * sizeof *x);
}

static void quantise_token(void *context, size_t token, size_t worker) {
    const job *j = context;
    tri_cpu_backend *cpu = j->cpu;
    const tri_activations *x = j->input.x, *gate = j->input.gate;
    int8_t *codes = cpu->codes + token * code_stride(j);
    float scale;
    if (cpu->setup.numerics == TRI_INTMLP && gate && j->input.activation == TRI_RELU2) {
        scale = tri_quantise_gated(row_kernels(j), &j->input.norm, gate->sums + token * x->width,
                                   gate->scales[token], x->sums + token * x->width,
                                   x->scales[token], x->width, codes);
    } else {
        tri_norm folded = {0};
        const bool folds =
            cpu->setup.numerics != TRI_REFERENCE && !j->targets->projection->rotation.signs;
        const float *z =
            input_row(j, token, tri_cpu_spare_row(cpu, worker), folds ? &folded : NULL);
        scale = tri_quantise(row_kernels(j), &folded, z, x->width, codes);
    }
    cpu->code_scales[token] = scale;
    if (!isfinite(scale)) cpu->overflowed = true;
}

static void quantise_token_in_groups(void *context, size_t token, size_t worker) {
    const job *j = context;
    tri_cpu_backend *cpu = j->cpu;
    const size_t n = j->input.x->width, padded = code_stride(j);
    const size_t group = j->targets->projection->ternary.group, groups = padded / group;
    float *spare = tri_cpu_spare_row(cpu, worker);
    const float *z = input_row(j, token, spare, NULL);
    if (padded > n) {
        z = memmove(spare, z, n * sizeof *z);
        memset(spare + n, 0, (padded - n) * sizeof *spare);
    }
    const bool twice = cpu->setup.numerics == TRI_REFERENCE;
    float *scales = cpu->code_scales + token * groups;
    if (!row_kernels(j)->quantise_groups(z, group, padded, cpu->codes + token * padded,
                                         twice ? cpu->low_codes + token * padded : NULL, scales))
        cpu->overflowed = true;
    for (size_t g = 0; twice && g < groups; g++)
        cpu->low_scales[token * groups + g] = scales[g] / (float)TRI_LOW_CODE_UNITS;
}

// ---- Ternary products ----

static bool multiply(const job *j, const int8_t *codes, const float *group_scales, bool add) {
    tri_cpu_backend *cpu = j->cpu;
    tri_product products[TRI_MAX_PRODUCTS];
    for (size_t i = 0; i < j->count; i++) {
        const tri_target *target = &j->targets[i];
        products[i] = (tri_product){.weights = &target->projection->ternary,
                                    .sums = target->result->sums,
                                    .values = target->result->values,
                                    .add = add || target->add};
        cpu->setup.profile->bytes[j->stage] += tri_ternary_bytes(products[i].weights);
    }
    const tri_codes input = {
        .values = codes, .tokens = j->tokens, .stride = code_stride(j), .scales = group_scales};
    const double start = tri_now();
    const tritium_status status =
        cpu->multiplier->multiply(cpu->multiplier, &input, products, j->count, &cpu->failure);
    cpu->setup.profile->seconds[j->stage] += tri_now() - start;
    cpu->base.cycles = cpu->multiplier->cycles;
    if (status != TRITIUM_OK) tri_cpu_give_up(cpu);
    return status == TRITIUM_OK;
}

static void observe(const job *j) {
    const tri_backend *backend = &j->cpu->base;
    if (!backend->observer || j->stage == TRI_STAGE_HEAD) return;
    for (const tri_target *target = j->targets; target < j->targets + j->count; target++) {
        const tri_ternary *matrix = &target->projection->ternary;
        const void *sums = target->result->sums, *values = target->result->values;
        backend->observer(backend->observer_context, backend->model_layer, matrix,
                          matrix->group ? values : sums, j->tokens);
    }
}

// Adds the sums to their result, or leaves them for the step that reads it.
static void deliver_sums(void *context, size_t token, size_t worker) {
    (void)worker;
    const job *j = context;
    for (const tri_target *target = j->targets; target < j->targets + j->count; target++) {
        const tri_activations *y = target->result;
        const float scale = j->cpu->code_scales[token] * target->projection->ternary.scale;
        const size_t at = token * y->width;
        if (target->add) {
            row_kernels(j)->add_scaled(y->sums + at, scale, y->width, y->values + at);
        } else if (y->is_sums) {
            y->scales[token] = scale;
            y->is_sums[token] = true;
        } else {
            row_kernels(j)->scale(y->sums + at, scale, y->width, y->values + at);
        }
    }
}

static void project_with_one_scale(job *j) {
    tri_pool *pool = j->cpu->setup.pool;
    tri_pool_run(pool, j->tokens, quantise_token, j);
    if (!tri_cpu_check(j->cpu) || !multiply(j, j->cpu->codes, NULL, false)) return;
    observe(j);
    tri_pool_run(pool, j->tokens, deliver_sums, j);
}

static void project_with_group_scales(job *j) {
    tri_cpu_backend *cpu = j->cpu;
    tri_pool_run(cpu->setup.pool, j->tokens, quantise_token_in_groups, j);
    if (!tri_cpu_check(cpu) || !multiply(j, cpu->codes, cpu->code_scales, false)) return;
    if (cpu->setup.numerics == TRI_REFERENCE && !multiply(j, cpu->low_codes, cpu->low_scales, true))
        return;
    observe(j);
}

// ---- Dense products ----

enum { RUN_ROWS = 64, FEW_RUN_ROWS = 8 };

typedef struct dense_job {
    const tri_kernels *kernels;
    tri_dense_task wholes[TRI_MAX_PRODUCTS]; // with equal counts of rows
    size_t run_rows, runs;                   // in each
} dense_job;

static void multiply_dense_run(void *context, size_t item, size_t worker) {
    (void)worker;
    const dense_job *j = context;
    const size_t first = item % j->runs * j->run_rows;
    tri_dense_task task = j->wholes[item / j->runs];
    task.row_count = tri_min(j->run_rows, task.row_count - first);
    task.out += first;
    if (task.rows) {
        task.rows += first;
    } else {
        task.matrix.values = tri_dense_row(&task.matrix, first);
        task.matrix.rows -= first;
    }
    j->kernels->dense(&task);
}

static void multiply_dense(const tri_cpu_backend *cpu, dense_job *j, size_t count,
                           tri_stage stage) {
    const tri_dense_task *first = j->wholes;
    const bool few = first->row_count < 4 * RUN_ROWS * tri_pool_threads(cpu->setup.pool);
    j->kernels = cpu->setup.kernels;
    j->run_rows = few ? FEW_RUN_ROWS : RUN_ROWS;
    j->runs = tri_ceil_div(first->row_count, j->run_rows);
    const double start = tri_now();
    tri_pool_run(cpu->setup.pool, count * j->runs, multiply_dense_run, j);
    cpu->setup.profile->seconds[stage] += tri_now() - start;
    cpu->setup.profile->bytes[stage] +=
        count * first->row_count * first->matrix.cols * tri_float_size(first->matrix.type);
}

// Only DeltaNet's gates are dense, and nothing adds them to a result.
static void project_dense(job *j) {
    tri_pool_run(j->cpu->setup.pool, j->tokens, keep_token, j);
    if (!tri_cpu_check(j->cpu)) return;
    dense_job products = {0};
    for (size_t i = 0; i < j->count; i++) {
        const tri_activations *y = j->targets[i].result;
        products.wholes[i] = (tri_dense_task){j->targets[i].projection->dense,
                                              NULL,
                                              y->width,
                                              j->cpu->plain,
                                              j->tokens,
                                              y->values,
                                              y->width};
    }
    multiply_dense(j->cpu, &products, j->count, TRI_STAGE_RECURRENT);
}

// ---- The steps ----

static bool share_input(const tri_projection *a, const tri_projection *b) {
    return a->own_norm.gain == b->own_norm.gain && a->rotation.signs == b->rotation.signs &&
           a->ternary.group == b->ternary.group && a->dense.rows == b->dense.rows;
}

static void run_job(job *j) {
    const tri_projection *first = j->targets->projection;
    for (const tri_target *target = j->targets; target < j->targets + j->count; target++)
        if (target->result->is_sums && !target->add)
            memset(target->result->is_sums, 0, j->tokens * sizeof(bool));
    if (!tri_is_ternary(first))
        project_dense(j);
    else if (first->ternary.group)
        project_with_group_scales(j);
    else
        project_with_one_scale(j);
}

void tri_cpu_project(tri_backend *backend, const tri_target *targets, size_t count,
                     tri_input input) {
    tri_cpu_backend *cpu = tri_cpu_of(backend);
    job j = {cpu, cpu->tokens, input, targets, 0, TRI_STAGE_TERNARY};
    for (; j.targets < targets + count && cpu->tokens > 0; j.targets += j.count) {
        const size_t most = tri_min((size_t)(targets + count - j.targets), TRI_MAX_PRODUCTS);
        j.count = 1;
        while (j.count < most && share_input(j.targets->projection, j.targets[j.count].projection))
            j.count++;
        run_job(&j);
    }
}

static void project_head(tri_cpu_backend *cpu, const tri_head_request *request) {
    const tri_ternary *matrix = &request->head->ternary;
    if (!matrix->group && !cpu->head_sums) {
        cpu->head_sums = tri_alloc_aligned(cpu->setup.max_tokens, matrix->rows * sizeof(int32_t));
        if (!cpu->head_sums) {
            (void)TRI_NO_MEMORY(&cpu->failure, "the head's sums");
            return;
        }
    }
    tri_activations hidden = {.width = matrix->cols, .values = (float *)request->hidden};
    tri_activations logits = {
        .width = matrix->rows, .values = request->logits, .sums = cpu->head_sums};
    const tri_target target = {&logits, request->head, false};
    run_job(&(job){cpu, request->count, {.x = &hidden}, &target, 1, TRI_STAGE_HEAD});
}

enum { CHECKED_LOGITS = 16384 }; // in one task

typedef struct check_job {
    tri_cpu_backend *cpu;
    const float *logits;
    size_t count;
} check_job;

static void check_logits(void *context, size_t item, size_t worker) {
    (void)worker;
    const check_job *j = context;
    const size_t first = item * CHECKED_LOGITS;
    const tri_extent extent = j->cpu->setup.kernels->row->measure(
        j->logits + first, NULL, tri_min(CHECKED_LOGITS, j->count - first));
    if (isnan(extent.squares) || !isfinite(extent.peak)) j->cpu->overflowed = true;
}

tritium_status tri_cpu_head(tri_backend *backend, const tri_head_request *request,
                            tritium_error *error) {
    tri_cpu_backend *cpu = tri_cpu_of(backend);
    cpu->overflowed = false;
    cpu->failure.status = TRITIUM_OK;
    if (tri_is_ternary(request->head)) {
        project_head(cpu, request);
    } else {
        dense_job product = {
            .wholes = {{request->head->dense, request->rows, request->row_count, request->hidden,
                        request->count, request->logits, request->row_count}}};
        multiply_dense(cpu, &product, 1, TRI_STAGE_HEAD);
    }
    if (cpu->failure.status == TRITIUM_OK) {
        check_job check = {cpu, request->logits, request->count * request->row_count};
        tri_pool_run(cpu->setup.pool, tri_ceil_div(check.count, CHECKED_LOGITS), check_logits,
                     &check);
    }
    if (cpu->overflowed)
        return TRI_FAIL(error, TRITIUM_OVERFLOW,
                        "a logit is not finite; the model's head is damaged, so check the file "
                        "with `tritium verify`");
    if (cpu->failure.status != TRITIUM_OK && error) *error = cpu->failure;
    return cpu->failure.status;
}
