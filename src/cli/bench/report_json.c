#include <math.h>

#include "cli/bench/result.h"
#include "cli/frame/output.h"

static const char *const TEST_KEYS[BENCH_TESTS] = {[BENCH_PREFILL] = "prefill",
                                                   [BENCH_DECODE] = "decode",
                                                   [BENCH_DRAFTS_ACCEPTED] = "drafts_accepted",
                                                   [BENCH_DRAFTS_REJECTED] = "drafts_rejected",
                                                   [BENCH_CLIENTS] = "clients"};

static void set(json_t **object, const char *key, json_t *value) {
    *object = cli_json_merge(*object, json_pack("{so}", key, value));
}

static void set_number(json_t **object, const char *key, double value) {
    set(object, key, cli_json_number(value));
}

static void set_count(json_t **object, const char *key, uint64_t count) {
    set(object, key, json_integer((json_int_t)count));
}

static void set_bytes(json_t **object, const char *key, double bytes) {
    set(object, key, isfinite(bytes) ? json_integer(llround(bytes)) : json_null());
}

static void set_megabytes(json_t **object, const char *key, uint64_t bytes) {
    set_number(object, key, bytes ? (double)bytes / 1e6 : NAN);
}

static json_t *samples_json(const bench_samples *samples) {
    json_t *array = json_array();
    for (size_t i = 0; i < samples->count; i++)
        array = cli_json_push(array, cli_json_number(samples->values[i]));
    return array;
}

static json_t *stages_json(const bench_totals *totals) {
    json_t *stages = json_object();
    for (size_t i = 0; i < BENCH_PARTS; i++) {
        const bench_part part = bench_part_at(totals, i);
        json_t *entry = json_object();
        set_number(&entry, "ms", part.ms);
        set_number(&entry, "share", part.share);
        set_bytes(&entry, "bytes", part.bytes);
        set(&stages, part.name, entry);
    }
    return stages;
}

static void set_skipped(json_t **object, const bench_totals *totals) {
    set_number(object, "up_skipped_share",
               bench_skipped_share(totals, totals->stages.rows_skipped));
    set_number(object, "down_skipped_share",
               bench_skipped_share(totals, totals->stages.columns_skipped));
}

static json_t *test_json(const bench_report *report, const bench_result *result, bench_test test) {
    const bench_totals *totals = &result->tests[test];
    json_t *entry = json_object();
    set_number(&entry, "tok_s", bench_speed(result, test));
    set(&entry, "samples", samples_json(&totals->tokens_per_second));
    set_number(&entry, "scaling", bench_speed(result, test) / bench_speed(report->results, test));
    set_number(&entry, "against_decode",
               bench_speed(result, test) / bench_speed(result, BENCH_DECODE));
    set_count(&entry, "tokens", totals->tokens);
    set_count(&entry, "passes", totals->passes);
    set_count(&entry, "parallel_loops", totals->pool.loops);
    set_count(&entry, "drafted", totals->drafted);
    set_count(&entry, "accepted", totals->accepted);
    set_bytes(&entry, "bytes_per_token", bench_bytes_per_token(totals));
    set_number(&entry, "joules_per_token", bench_joules_per_token(totals));
    set_number(&entry, "rows_refined_share",
               bench_row_share(report, totals, totals->head.rows_refined));
    set_number(&entry, "rows_rescored_share",
               bench_row_share(report, totals, totals->head.rows_exact));
    set_skipped(&entry, totals);
    set(&entry, "stages", stages_json(totals));
    return entry;
}

static json_t *headline_json(const bench_report *report, const bench_result *result) {
    const bench_totals *decode = &result->tests[BENCH_DECODE];
    const double roofline = bench_most(&result->roofline_gb_s);
    json_t *root = cli_engine_json(&result->engine);
    set_number(&root, "decode_tok_s", bench_speed(result, BENCH_DECODE));
    set_number(&root, "prefill_tok_s", bench_speed(result, BENCH_PREFILL));
    set_bytes(&root, "bytes_per_token", bench_bytes_per_token(decode));
    set_number(&root, "decode_gb_s", bench_decode_gb_s(result));
    set_number(&root, "roofline_gb_s", roofline);
    set_number(&root, "roofline_share", bench_decode_gb_s(result) / roofline);
    set_number(&root, "rows_rescored_share",
               bench_row_share(report, decode, decode->head.rows_exact));
    set_skipped(&root, decode);
    set_number(&root, "first_token_ms", bench_median(&result->first_token_ms));
    set_megabytes(&root, "peak_rss_mb", result->memory.peak_resident);
    set_megabytes(&root, "private_mb", result->memory.private_now);
    set_megabytes(&root, "kv_cache_mb", result->kv_cache_bytes);
    set_number(&root, "joules_per_token", bench_joules_per_token(decode));
    return root;
}

static json_t *result_json(const bench_report *report, const bench_result *result) {
    json_t *root = headline_json(report, result);
    set_count(&root, "roofline_bytes", result->roofline_bytes);
    set(&root, "roofline_samples", samples_json(&result->roofline_gb_s));
    set(&root, "first_token_samples", samples_json(&result->first_token_ms));
    set(&root, "open_samples", samples_json(&result->open_ms));
    json_t *tests = json_object();
    for (bench_test test = 0; test < BENCH_TESTS; test++)
        if (result->tests[test].tokens)
            set(&tests, TEST_KEYS[test], test_json(report, result, test));
    set(&root, "tests", tests);
    return root;
}

static json_t *plan_json(const bench_plan *plan) {
    json_t *root = json_object();
    set_count(&root, "prompt_tokens", plan->prompt_tokens);
    set_count(&root, "predict", plan->reply_tokens);
    set_count(&root, "depth", plan->depth);
    set_count(&root, "prompts", plan->prompts);
    set_count(&root, "runs", plan->runs);
    set_count(&root, "draft", plan->draft);
    set_count(&root, "clients", plan->clients);
    set(&root, "own_tokens", json_boolean(plan->own_tokens));
    set_number(&root, "temp", plan->sampling.temperature);
    set_count(&root, "top_k", plan->sampling.top_k);
    set_number(&root, "top_p", plan->sampling.top_p);
    set_number(&root, "min_p", plan->sampling.min_p);
    return root;
}

json_t *bench_report_json(const bench_report *report) {
    json_t *root = json_pack("{so sb so ss}", "model", cli_json_text(report->model), "synthetic",
                             report->synthetic, "cpu", cli_json_text(report->cpu), "version",
                             tritium_version());
    root = cli_json_merge(root, headline_json(report, &report->results[report->result_count - 1]));
    set(&root, "energy_source",
        report->energy_source ? cli_json_text(report->energy_source) : json_null());
    set(&root, "settings", plan_json(report->plan));
    json_t *results = json_array();
    for (size_t i = 0; i < report->result_count; i++)
        results = cli_json_push(results, result_json(report, &report->results[i]));
    set(&root, "results", results);
    return root;
}
