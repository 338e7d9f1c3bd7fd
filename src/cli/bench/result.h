// What a benchmark found. A figure that was not measured is NaN.
#pragma once

#include "cli/bench/plan.h"
#include "generate/instrument.h"
#include "model/engine.h"
#include "os/memory.h"

typedef struct bench_samples {
    double values[BENCH_MAX_SAMPLES];
    size_t count;
} bench_samples;

void bench_add_sample(bench_samples *samples, double value);
double bench_median(const bench_samples *samples);
double bench_least(const bench_samples *samples);
double bench_most(const bench_samples *samples);

typedef enum bench_test {
    BENCH_PREFILL,
    BENCH_DECODE,
    BENCH_DRAFTS_ACCEPTED,
    BENCH_DRAFTS_REJECTED,
    BENCH_CLIENTS,
    BENCH_TESTS
} bench_test;

// One test's speed in each run, and its totals over all of them.
typedef struct bench_totals {
    bench_samples tokens_per_second;
    uint64_t tokens, passes, drafted, accepted;
    double seconds, joules;
    tri_profile stages;
    tri_pool_usage pool;
    tri_head_counts head;
} bench_totals;

// Everything for one number of threads.
typedef struct bench_result {
    tritium_engine_options engine;
    bench_totals tests[BENCH_TESTS];
    bench_samples first_token_ms, open_ms;
    bench_samples roofline_gb_s;
    uint64_t roofline_bytes;
    tri_memory_use memory;
    uint64_t kv_cache_bytes;
} bench_result;

typedef struct bench_report {
    const char *model;
    char cpu[128];
    const char *energy_source; // NULL when there is none
    bool synthetic;
    size_t vocab;
    const bench_plan *plan;
    const bench_result *results;
    size_t result_count;
} bench_report;

double bench_speed(const bench_result *result, bench_test test);
double bench_per_token(const bench_totals *totals, double total);
double bench_bytes_per_token(const bench_totals *totals);
double bench_joules_per_token(const bench_totals *totals);
double bench_decode_gb_s(const bench_result *result);

// Of all the head's rows at all the positions, the share that `rows` makes up.
double bench_row_share(const bench_report *report, const bench_totals *totals, uint64_t rows);

// Of all the rows of up, or the columns of down, around a squared ReLU: the share of `skipped`.
double bench_skipped_share(const bench_totals *totals, uint64_t skipped);

// Where a token's time goes: the engine's stages and "other" add up to the whole. The last three
// overlap them: "waiting" is a thread's idle time inside parallel loops, "repeated" is work that
// every thread does for itself, and "serial" is the time outside parallel loops.
enum { BENCH_PARTS = TRI_STAGES + 4 };

typedef struct bench_part {
    const char *name;
    double ms, share, bytes; // for one token
} bench_part;

bench_part bench_part_at(const bench_totals *totals, size_t index);

// ---- Reports: a table for people, and JSON for programs ----

void bench_print_table(const bench_report *report);
json_t *bench_report_json(const bench_report *report);
