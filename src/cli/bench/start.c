#include <errno.h>
#include <stdio.h>
#include <string.h>

#include "cli/bench/measure.h"
#include "os/clock.h"

tritium_status bench_warm_page_cache(const char *path, tritium_error *error) {
    FILE *file = fopen(path, "rb");
    if (!file)
        return TRI_FAIL(error, TRITIUM_IO_ERROR, "cannot open %s: %s", path, strerror(errno));
    char chunk[1 << 16];
    while (fread(chunk, 1, sizeof chunk, file) == sizeof chunk) continue;
    fclose(file);
    return TRITIUM_OK;
}

// `*when` is the time of the token.
static tritium_status reach_first_token(const cli_session *session, const bench_plan *plan,
                                        double *when, tritium_error *error) {
    tritium_token prompt[BENCH_SHORT_PROMPT];
    TRI_TRY(bench_short_prompt(session->model, 0, prompt, error));
    tritium_sequence *sequence;
    TRI_TRY(tritium_sequence_create(session->engine, &sequence, error));
    tritium_generation *generation;
    const tritium_piece *piece;
    tritium_status status = tritium_generation_start(sequence, prompt, BENCH_SHORT_PROMPT,
                                                     &plan->sampling, &generation, error);
    if (status == TRITIUM_OK) status = tritium_generation_next(generation, &piece, error);
    *when = tri_now();
    tritium_generation_destroy(generation);
    tritium_sequence_destroy(sequence);
    return status;
}

tritium_status bench_time_start(const cli_engine_flags *flags, const bench_plan *plan,
                                bench_result *result, tritium_error *error) {
    cli_session session;
    const double start = tri_now();
    tritium_status status = cli_session_open(&session, flags, error);
    const double opened = tri_now();
    double answered = 0;
    if (status == TRITIUM_OK) status = reach_first_token(&session, plan, &answered, error);
    cli_session_close(&session);
    TRI_TRY(status);
    bench_add_sample(&result->open_ms, 1e3 * (opened - start));
    bench_add_sample(&result->first_token_ms, 1e3 * (answered - start));
    return TRITIUM_OK;
}
