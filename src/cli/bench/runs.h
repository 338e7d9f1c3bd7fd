// The timed runs of prompts and replies, on one engine.
#pragma once

#include "cli/bench/result.h"
#include "os/energy.h"

// Fills in the result's tests and its use of memory. The tests take turns, so that a change in the
// machine's speed touches them alike.
tritium_status bench_run_tests(tritium_engine *engine, const bench_plan *plan, tri_energy *energy,
                               bench_result *result, tritium_error *error);
