// The measurements of a benchmark.
#pragma once

#include "cli/bench/result.h"
#include "os/energy.h"

// ---- rounds.c: their order. Each thread count is timed once in each round, so that a change in
// the machine's speed affects them all alike ----

typedef struct bench_rounds {
    const cli_engine_flags *flags;
    const uint64_t *threads; // [count]; 0 is the default
    size_t count;            // at most CLI_MAX_LIST
    const bench_plan *plan;
    tri_energy *energy;
    bool quiet;
} bench_rounds;

// Fills in one result for each thread count.
tritium_status bench_measure(const bench_rounds *rounds, bench_result *results,
                             tritium_error *error);

// ---- runs.c: prefill and decoding, on one engine ----

typedef struct bench_runner bench_runner;

// Fills the context to the plan's depth, and warms up. Every argument must outlive the runner,
// which reports to `error` from then on. Destroy it after a failure too.
tritium_status bench_runner_create(tritium_engine *engine, const bench_plan *plan,
                                   tri_energy *energy, bench_runner **runner, tritium_error *error);
void bench_runner_destroy(bench_runner *r);

// Runs each of the plan's tests once, and adds a sample of each to the result.
tritium_status bench_run_tests(bench_runner *r, bench_result *result);

// ---- start.c: from a model in the page cache to the first token of a short prompt ----

// Reads the whole file, without mapping it.
tritium_status bench_warm_page_cache(const char *path, tritium_error *error);

// Opens the model afresh, and adds one sample.
tritium_status bench_time_start(const cli_engine_flags *flags, const bench_plan *plan,
                                bench_result *result, tritium_error *error);

// ---- roofline.c: the upper bound on decoding's speed. The same threads, or the same GPU, read
// the same weights and compute nothing ----

// Adds the sample of one pass.
tritium_status bench_roofline(const tritium_engine *engine, bench_result *result,
                              tritium_error *error);
