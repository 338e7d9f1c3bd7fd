#include <math.h>
#include <string.h>

#include "cli/bench/result.h"
#include "cli/frame/output.h"

// A column with a number and its unit, or a dash when it was not measured.
static void cell(int width, int decimals, double value, const char *unit) {
    if (isfinite(value))
        printf(" %*.*f%s", width - (int)strlen(unit), decimals, value, unit);
    else
        printf(" %*s", width, "-");
}

static void print_setting(const bench_report *report) {
    const tritium_engine_options *engine = &report->results[0].engine;
    const bench_plan *plan = report->plan;
    fputs("model     ", stdout);
    cli_write_untrusted(stdout, report->model, strlen(report->model));
    printf("%s\nCPU       %s\n", report->synthetic ? " (synthetic weights)" : "", report->cpu);
    printf("engine    kernel %s, backend %s, numerics %s, KV %s, head %s\n", engine->kernel,
           engine->backend, engine->numerics, engine->kv, engine->head);
    if (plan->sampling.temperature > 0)
        printf("replies   temperature %g, top-k %u, top-p %g, min-p %g",
               (double)plan->sampling.temperature, (unsigned)plan->sampling.top_k,
               (double)plan->sampling.top_p, (double)plan->sampling.min_p);
    else
        fputs("replies   greedy", stdout);
    printf("; %s tokens; depth %zu; median of %zu runs\n",
           plan->own_tokens ? "the model's own" : "varied", plan->depth, plan->runs);
    printf("energy    %s\n",
           report->energy_source ? report->energy_source : "no counter that this user may read");
}

static void print_test_name(const bench_plan *plan, bench_test test) {
    char name[32];
    if (test == BENCH_PREFILL)
        snprintf(name, sizeof name, "prompt of %zu", plan->prompt_tokens);
    else if (test == BENCH_DECODE)
        snprintf(name, sizeof name, "decode %zu", plan->reply_tokens);
    else if (test == BENCH_CLIENTS)
        snprintf(name, sizeof name, "%zu clients", plan->clients);
    else
        snprintf(name, sizeof name, "draft %zu, %s", plan->draft,
                 test == BENCH_DRAFTS_ACCEPTED ? "accepted" : "rejected");
    printf("%-18s", name);
}

static void print_speed(const bench_report *report, const bench_result *result, bench_test test) {
    const bench_totals *totals = &result->tests[test];
    const double speed = bench_speed(result, test);
    print_test_name(report->plan, test);
    cell(7, 0, result->engine.threads, "");
    cell(9, 2, speed, "");
    cell(9, 2, bench_least(&totals->tokens_per_second), "");
    cell(9, 2, bench_most(&totals->tokens_per_second), "");
    cell(7, 2, speed / bench_speed(report->results, test), "x");
    cell(9, 2, speed / bench_speed(result, BENCH_DECODE), "x");
    cell(8, 3, 100 * bench_row_share(report, totals, totals->head.rows_exact), "%");
    cell(7, 3, bench_joules_per_token(totals), "");
    putchar('\n');
}

static void print_speeds(const bench_report *report) {
    if (!report->results[0].kv_cache_bytes) return;
    puts("\ntest               threads  tokens/s   slowest   fastest scaling vs decode rescored "
         "J/token");
    for (bench_test test = 0; test < BENCH_TESTS; test++)
        for (size_t i = 0; i < report->result_count; i++)
            if (report->results[i].tests[test].tokens)
                print_speed(report, &report->results[i], test);
}

static double megabytes(uint64_t bytes) {
    return bytes ? (double)bytes / 1e6 : NAN;
}

static void print_costs(const bench_report *report) {
    puts("\nthreads  MB/token   GB/s  roofline  share  first token   peak RSS    private   KV "
         "cache");
    for (size_t i = 0; i < report->result_count; i++) {
        const bench_result *result = &report->results[i];
        const double roofline = bench_most(&result->roofline_gb_s);
        printf("%7u", (unsigned)result->engine.threads);
        cell(9, 1, bench_bytes_per_token(&result->tests[BENCH_DECODE]) / 1e6, "");
        cell(6, 1, bench_decode_gb_s(result), "");
        cell(9, 1, roofline, "");
        cell(6, 0, 100 * bench_decode_gb_s(result) / roofline, "%");
        cell(12, 1, bench_median(&result->first_token_ms), " ms");
        cell(10, 1, megabytes(result->memory.peak_resident), " MB");
        cell(10, 1, megabytes(result->memory.private_now), " MB");
        cell(10, 1, megabytes(result->kv_cache_bytes), " MB");
        putchar('\n');
    }
}

static void print_skipped(const bench_totals *decode) {
    if (!decode->stages.relu2_units) return;
    printf("\nDecoding skipped %.1f %% of up's rows and %.1f %% of down's columns.\n",
           100 * bench_skipped_share(decode, decode->stages.rows_skipped),
           100 * bench_skipped_share(decode, decode->stages.columns_skipped));
}

static void print_stages(const bench_report *report, const bench_result *result, bench_test test) {
    if (!result->tests[test].tokens) return;
    putchar('\n');
    print_test_name(report->plan, test);
    printf(" ms/token  share  MB/token   GB/s   (threads: %u)\n", (unsigned)result->engine.threads);
    for (size_t i = 0; i < BENCH_PARTS; i++) {
        const bench_part part = bench_part_at(&result->tests[test], i);
        printf("  %-9s%-7s", part.name, i > TRI_STAGES ? "(of it)" : "");
        cell(8, 3, part.ms, "");
        cell(6, 1, 100 * part.share, "%");
        cell(9, 2, part.bytes / 1e6, "");
        cell(6, 1, part.bytes / part.ms / 1e6, "");
        putchar('\n');
    }
}

void bench_print_table(const bench_report *report) {
    print_setting(report);
    print_speeds(report);
    print_costs(report);
    print_skipped(&report->results[0].tests[BENCH_DECODE]);
    for (bench_test test = 0; test < BENCH_TESTS; test++)
        for (size_t i = 0; i < report->result_count; i++)
            print_stages(report, &report->results[i], test);
}
