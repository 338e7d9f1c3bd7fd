// The timed runs of prompts and replies, on one engine.
#pragma once

#include "cli/bench/result.h"
#include "os/energy.h"

typedef struct bench_runner bench_runner;

// Fills the context to the plan's depth, and warms up. Every argument must outlive the runner,
// which reports to `error` from then on. Destroy it after a failure too.
tritium_status bench_runner_create(tritium_engine *engine, const bench_plan *plan,
                                   tri_energy *energy, bench_runner **runner, tritium_error *error);
void bench_runner_destroy(bench_runner *r);

// Runs each of the plan's tests once, and adds a sample of each to the result.
tritium_status bench_run_tests(bench_runner *r, bench_result *result);
