// The order of a benchmark. In each round every thread count has a turn, so that a change in the
// machine's speed touches them alike.
#pragma once

#include "cli/bench/result.h"
#include "os/energy.h"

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
