// The two matrices with a row for each token of the vocabulary: the embedding and the head.
#include <math.h>

#include "backend/cpu/cpu.h"
#include "base/error.h"
#include "base/memory.h"
#include "os/clock.h"

// ---- The embedding ----

typedef struct embedding_job {
    const tri_cpu_backend *cpu;
    const tri_projection *table;
    const tri_activations *x;
    size_t run, runs; // a task takes a run of one token's columns
} embedding_job;

static void widen_ternary(const tri_ternary *table, size_t row, tri_interval cols, float *values) {
    const size_t groups = tri_row_groups(table->cols, table->group);
    const tri_beat *beats = table->beats + row * tri_row_beats(table->cols);
    for (size_t first = cols.first; first < cols.end; first += TRI_BEAT_COLS) {
        const float scale =
            groups
                ? tri_f16_widen(table->scales[tri_scale_index(groups, row, first / table->group)])
                : table->scale;
        for (size_t i = first; i < tri_min(first + TRI_BEAT_COLS, cols.end); i++)
            values[i] = (float)tri_trit_at(beats, i) * scale;
    }
}

static void embed_run(void *context, size_t item, size_t worker) {
    (void)worker;
    const embedding_job *j = context;
    const tri_projection *table = j->table;
    const size_t token = item / j->runs, id = (size_t)j->cpu->places[token].token;
    const size_t first = item % j->runs * j->run, n = tri_min(j->run, j->x->width - first);
    float *x = tri_cpu_row(j->x, token);
    if (tri_is_ternary(table)) {
        widen_ternary(&table->ternary, id, (tri_interval){first, first + n}, x);
    } else {
        const void *row = tri_dense_row(&table->dense, id);
        for (size_t i = first; i < first + n; i++) x[i] = tri_float_at(row, table->dense.type, i);
    }
    if (!table->rotation.signs) return;
    const tri_row_kernels *row = j->cpu->setup.kernels->row;
    row->hadamard(x + first, NULL, table->rotation.block, n);
    row->normalise(x + first, 1, table->rotation.signs + first, n, x + first);
}

void tri_cpu_embed(tri_backend *backend, tri_activations *x, const tri_projection *table) {
    enum { RUN = 512 };
    const tri_cpu_backend *cpu = tri_cpu_of(backend);
    embedding_job j = {
        .cpu = cpu, .table = table, .x = x, .run = tri_max(RUN, table->rotation.block)};
    j.runs = tri_ceil_div(x->width, j.run);
    tri_pool_run(cpu->setup.pool, cpu->tokens * j.runs, embed_run, &j);
}

// ---- The head ----

enum { RUN_ROWS = 64, FEW_RUN_ROWS = 8, CHECKED_LOGITS = 16384 }; // in one task

typedef struct head_job {
    tri_cpu_backend *cpu;
    const tri_head_request *request;
    size_t run_rows;
} head_job;

static void check_finite(tri_cpu_backend *cpu, const float *logits, size_t count) {
    const tri_extent extent = cpu->setup.kernels->row->measure(logits, NULL, count);
    if (isnan(extent.squares) || !isfinite(extent.peak)) cpu->overflowed = true;
}

static void multiply_run(void *context, size_t run, size_t worker) {
    (void)worker;
    const head_job *j = context;
    const tri_head_request *request = j->request;
    const size_t first = run * j->run_rows;
    tri_dense_task task = {.matrix = request->head->dense,
                           .rows = request->rows ? request->rows + first : NULL,
                           .row_count = tri_min(j->run_rows, request->row_count - first),
                           .vectors = request->hidden,
                           .vector_count = request->count,
                           .out = request->logits + first,
                           .out_stride = request->row_count};
    if (!request->rows) {
        task.matrix.values = tri_dense_row(&task.matrix, first);
        task.matrix.rows -= first;
    }
    j->cpu->setup.kernels->dense(&task);
    for (size_t v = 0; v < task.vector_count; v++)
        check_finite(j->cpu, task.out + v * task.out_stride, task.row_count);
}

static void dense_head(tri_cpu_backend *cpu, const tri_head_request *request) {
    const tri_dense *matrix = &request->head->dense;
    const bool few = request->row_count < 4 * RUN_ROWS * tri_pool_threads(cpu->setup.pool);
    head_job j = {cpu, request, few ? FEW_RUN_ROWS : RUN_ROWS};
    const double start = tri_now();
    tri_pool_run(cpu->setup.pool, tri_ceil_div(request->row_count, j.run_rows), multiply_run, &j);
    cpu->setup.profile->seconds[TRI_STAGE_HEAD] += tri_now() - start;
    cpu->setup.profile->bytes[TRI_STAGE_HEAD] +=
        request->row_count * matrix->cols * tri_float_size(matrix->type);
}

static void check_run(void *context, size_t run, size_t worker) {
    (void)worker;
    const head_job *j = context;
    const size_t first = run * CHECKED_LOGITS, all = j->request->count * j->request->row_count;
    check_finite(j->cpu, j->request->logits + first, tri_min(CHECKED_LOGITS, all - first));
}

static void ternary_head(tri_cpu_backend *cpu, const tri_head_request *request) {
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
    tri_cpu_project_head(cpu, &(tri_target){&logits, request->head, TRI_SET},
                         &(tri_input){.x = &hidden}, request->count);
    if (cpu->failure.status != TRITIUM_OK) return;
    tri_pool_run(cpu->setup.pool, tri_ceil_div(request->count * matrix->rows, CHECKED_LOGITS),
                 check_run, &(head_job){.cpu = cpu, .request = request});
}

tritium_status tri_cpu_head(tri_backend *backend, const tri_head_request *request,
                            tritium_error *error) {
    tri_cpu_backend *cpu = tri_cpu_of(backend);
    cpu->overflowed = false;
    cpu->failure.status = TRITIUM_OK;
    if (tri_is_ternary(request->head))
        ternary_head(cpu, request);
    else
        dense_head(cpu, request);
    if (cpu->overflowed) return tri_fail_logit(error);
    if (cpu->failure.status != TRITIUM_OK && error) *error = cpu->failure;
    return cpu->failure.status;
}
