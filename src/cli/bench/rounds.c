#include "cli/bench/measure.h"
#include "cli/frame/output.h"

// The engine for one thread count, kept between rounds. All of them share one mapping of the model.
typedef struct timed_engine {
    tritium_engine *engine;
    bench_runner *runner;
    uint64_t private_bytes; // by which the process grew during its runs
} timed_engine;

static cli_engine_flags flags_of(const bench_rounds *rounds, size_t index) {
    cli_engine_flags flags = *rounds->flags;
    flags.threads.value = rounds->threads[index];
    return flags;
}

static tritium_status time_starts(const bench_rounds *rounds, bench_result *results,
                                  tritium_error *error) {
    for (size_t round = 0; round < rounds->plan->starts; round++)
        for (size_t i = 0; i < rounds->count; i++) {
            const cli_engine_flags flags = flags_of(rounds, i);
            TRI_TRY(bench_time_start(&flags, rounds->plan, &results[i], error));
        }
    return TRITIUM_OK;
}

static tritium_status start_engine(const bench_rounds *rounds, size_t index,
                                   const tritium_model *model, timed_engine *e,
                                   tritium_error *error) {
    const cli_engine_flags flags = flags_of(rounds, index);
    const tritium_engine_options options = cli_engine_choices(&flags);
    TRI_TRY(tritium_engine_create(model, &options, &e->engine, error));
    return bench_runner_create(e->engine, rounds->plan, rounds->energy, &e->runner, error);
}

static uint64_t excess(uint64_t more, uint64_t less) {
    return more > less ? more - less : 0;
}

static tritium_status time_runs(const bench_rounds *rounds, const tritium_model *model,
                                timed_engine *engines, bench_result *results,
                                tritium_error *error) {
    for (size_t round = 0; round < rounds->plan->runs; round++) {
        if (!rounds->quiet) cli_note("Run %zu of %zu...", round + 1, rounds->plan->runs);
        for (size_t i = 0; i < rounds->count; i++) {
            timed_engine *e = &engines[i];
            const uint64_t before = tri_memory_in_use().private_now;
            if (round == 0) TRI_TRY(start_engine(rounds, i, model, e, error));
            TRI_TRY(bench_run_tests(e->runner, &results[i]));
            e->private_bytes += excess(tri_memory_in_use().private_now, before);
        }
    }
    return TRITIUM_OK;
}

// Each result gets the process's memory, less what the other thread counts hold of it.
static void describe(const timed_engine *engines, size_t count, bench_result *results) {
    const tri_memory_use all = tri_memory_in_use();
    uint64_t held = 0;
    for (size_t i = 0; i < count; i++) held += engines[i].private_bytes;
    for (size_t i = 0; i < count; i++) {
        const uint64_t others = held - engines[i].private_bytes;
        results[i].engine = cli_engine_in_force(engines[i].engine);
        results[i].memory = (tri_memory_use){.peak_resident = excess(all.peak_resident, others),
                                             .private_now = excess(all.private_now, others)};
    }
}

static tritium_status time_engines(const bench_rounds *rounds, const tritium_model *model,
                                   timed_engine *engines, bench_result *results,
                                   tritium_error *error) {
    TRI_TRY(time_runs(rounds, model, engines, results, error));
    describe(engines, rounds->count, results);
    for (size_t round = 0; round < rounds->plan->roofline_passes; round++)
        for (size_t i = 0; i < rounds->count; i++)
            TRI_TRY(bench_roofline(engines[i].engine, &results[i], error));
    return TRITIUM_OK;
}

tritium_status bench_measure(const bench_rounds *rounds, bench_result *results,
                             tritium_error *error) {
    cli_session session;
    timed_engine engines[CLI_MAX_LIST] = {0};
    tritium_status status = cli_session_open_model(&session, rounds->flags, error);
    if (status == TRITIUM_OK) status = time_engines(rounds, session.model, engines, results, error);
    for (size_t i = 0; i < rounds->count; i++) {
        bench_runner_destroy(engines[i].runner);
        tritium_engine_destroy(engines[i].engine);
    }
    cli_session_close(&session);
    TRI_TRY(status);
    // Starts are timed last, or the memory that they free would stay with the allocator, and count
    // as the engines'.
    return time_starts(rounds, results, error);
}
