#include "model/head.h"

#include <math.h>
#include <stdatomic.h>

#include "base/error.h"
#include "base/float_env.h"
#include "os/clock.h"

enum { RUN_ROWS = 64, FEW_RUN_ROWS = 8 };

typedef struct job {
    const tritium_engine *engine;
    tri_dense_task whole;
    size_t run_rows;
    atomic_bool overflowed;
} job;

static void multiply_run(void *context, size_t run, size_t worker) {
    (void)worker;
    job *j = context;
    const size_t first = run * j->run_rows;
    tri_dense_task task = j->whole;
    task.row_count = tri_min(j->run_rows, task.row_count - first);
    task.out += first;
    if (task.rows) {
        task.rows += first;
    } else {
        task.matrix.values = tri_dense_row(&task.matrix, first);
        task.matrix.rows -= first;
    }
    j->engine->kernels->dense(&task);

    for (size_t v = 0; v < task.vector_count; v++)
        for (size_t i = 0; i < task.row_count; i++)
            if (!isfinite(task.out[v * task.out_stride + i])) j->overflowed = true;
}

static tritium_status multiply(tritium_engine *engine, const float *hidden, size_t count,
                               const uint32_t *rows, size_t row_count, float *logits,
                               tritium_error *error) {
    const tri_dense *head = &engine->weights->head;
    const bool few = row_count < 4 * RUN_ROWS * tri_pool_threads(engine->pool);
    job j = {.engine = engine,
             .whole = {*head, rows, row_count, hidden, count, logits, row_count},
             .run_rows = few ? FEW_RUN_ROWS : RUN_ROWS};

    const double start = tri_now();
    const fenv_t callers = tri_use_default_fenv();
    tri_pool_run(engine->pool, tri_ceil_div(row_count, j.run_rows), multiply_run, &j);
    fesetenv(&callers);
    engine->profile.seconds[TRI_STAGE_HEAD] += tri_now() - start;
    engine->profile.bytes[TRI_STAGE_HEAD] += row_count * head->cols * tri_float_size(head->type);

    if (!j.overflowed) return TRITIUM_OK;
    return TRI_FAIL(error, TRITIUM_OVERFLOW,
                    "a logit is not finite; the model's head is damaged, so check the file with "
                    "`tritium verify`");
}

tritium_status tri_head_logits(tritium_engine *engine, const float *hidden, size_t count,
                               float *logits, tritium_error *error) {
    if (count == 0) return TRITIUM_OK;
    return multiply(engine, hidden, count, NULL, engine->weights->head.rows, logits, error);
}

tritium_status tri_head_rows(tritium_engine *engine, const float *hidden, const uint32_t *rows,
                             size_t row_count, float *logits, tritium_error *error) {
    return multiply(engine, hidden, 1, rows, row_count, logits, error);
}
