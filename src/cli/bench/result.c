#include "cli/bench/result.h"

#include <math.h>
#include <stdlib.h>

void bench_add_sample(bench_samples *samples, double value) {
    if (samples->count < BENCH_MAX_SAMPLES) samples->values[samples->count++] = value;
}

static int compare_values(const void *a, const void *b) {
    const double first = *(const double *)a;
    const double second = *(const double *)b;
    return (first > second) - (first < second);
}

static double ranked(bench_samples samples, size_t rank) {
    if (rank >= samples.count) return NAN;
    qsort(samples.values, samples.count, sizeof *samples.values, compare_values);
    return samples.values[rank];
}

double bench_median(const bench_samples *samples) {
    return (ranked(*samples, (samples->count - 1) / 2) + ranked(*samples, samples->count / 2)) / 2;
}

double bench_least(const bench_samples *samples) {
    return ranked(*samples, 0);
}

double bench_most(const bench_samples *samples) {
    return ranked(*samples, samples->count - 1);
}

double bench_speed(const bench_result *result, bench_test test) {
    return bench_median(&result->tests[test].tokens_per_second);
}

double bench_per_token(const bench_totals *totals, double total) {
    return totals->tokens ? total / (double)totals->tokens : NAN;
}

double bench_bytes_per_token(const bench_totals *totals) {
    uint64_t bytes = 0;
    for (size_t stage = 0; stage < TRI_STAGES; stage++) bytes += totals->stages.bytes[stage];
    return bench_per_token(totals, (double)bytes);
}

// A counter that stands still, as in some virtual machines, has measured nothing.
double bench_joules_per_token(const bench_totals *totals) {
    return totals->joules > 0 ? bench_per_token(totals, totals->joules) : NAN;
}

double bench_decode_gb_s(const bench_result *result) {
    return bench_speed(result, BENCH_DECODE) * bench_bytes_per_token(&result->tests[BENCH_DECODE]) /
           1e9;
}

double bench_row_share(const bench_report *report, const bench_totals *totals, uint64_t rows) {
    const uint64_t all = totals->head.positions * report->vocab;
    return all ? (double)rows / (double)all : NAN;
}

double bench_skipped_share(const bench_totals *totals, uint64_t skipped) {
    return totals->stages.relu2_units ? (double)skipped / (double)totals->stages.relu2_units : NAN;
}

static bench_part make_part(const bench_totals *totals, const char *name, double seconds,
                            double bytes) {
    return (bench_part){name, bench_per_token(totals, 1e3 * seconds), seconds / totals->seconds,
                        bench_per_token(totals, bytes)};
}

bench_part bench_part_at(const bench_totals *totals, size_t index) {
    static const char *const NAMES[TRI_STAGES] = {[TRI_STAGE_TERNARY] = "ternary",
                                                  [TRI_STAGE_ATTENTION] = "attention",
                                                  [TRI_STAGE_RECURRENT] = "recurrent",
                                                  [TRI_STAGE_HEAD] = "head"};
    if (index < TRI_STAGES)
        return make_part(totals, NAMES[index], totals->stages.seconds[index],
                         (double)totals->stages.bytes[index]);
    double other = totals->seconds;
    for (size_t stage = 0; stage < TRI_STAGES; stage++) other -= totals->stages.seconds[stage];
    switch (index - TRI_STAGES) {
    case 0: return make_part(totals, "other", other, NAN);
    case 1: return make_part(totals, "waiting", totals->pool.waiting_seconds, NAN);
    case 2: return make_part(totals, "repeated", totals->stages.repeated_seconds, NAN);
    default:
        return make_part(totals, "serial", totals->seconds - totals->pool.parallel_seconds, NAN);
    }
}
