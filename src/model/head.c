#include "model/head.h"

#include "base/float_env.h"

static tritium_status multiply(tritium_engine *engine, const tri_head_request *request,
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
    return multiply(
        engine, &(tri_head_request){head, hidden, count, NULL, tri_projection_rows(head), logits},
        error);
}

tritium_status tri_head_rows(tritium_engine *engine, const float *hidden, const uint32_t *rows,
                             size_t row_count, float *logits, tritium_error *error) {
    return multiply(engine,
                    &(tri_head_request){&engine->weights->head, hidden, 1, rows, row_count, logits},
                    error);
}
