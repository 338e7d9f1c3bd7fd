#include "server/metrics.h"

static const struct {
    const char *name;
    const char *type;
    const char *help;
} METRICS[TRI_METRIC_COUNT] = {
    [TRI_PROMPT_TOKENS] = {"prompt_tokens_total", "counter", "Tokens in prompts."},
    [TRI_CACHED_TOKENS] = {"cached_tokens_total", "counter", "Prompt tokens found in the cache."},
    [TRI_REPLY_TOKENS] = {"completion_tokens_total", "counter", "Tokens generated."},
    [TRI_ANTICIPATED_TOKENS] = {"anticipated_tokens_total", "counter",
                                "Tokens prefilled while idle, for a chat's next turn."},
    [TRI_DRAFTED_TOKENS] = {"drafted_tokens_total", "counter", "Draft tokens proposed."},
    [TRI_ACCEPTED_TOKENS] = {"accepted_tokens_total", "counter", "Draft tokens accepted."},
    [TRI_STEPS] = {"steps_total", "counter", "Forward passes that generated replies."},
    [TRI_EMBEDDING_STEPS] = {"embedding_steps_total", "counter", "Passes that embedded texts."},
    [TRI_REQUEST_STEPS] =
        {"request_steps_total", "counter",
         "Passes that went by between a request's joining the queue and its end."},
    [TRI_CANCELLED_REQUESTS] = {"requests_cancelled_total", "counter",
                                "Requests whose client left before the end."},
    [TRI_PREEMPTED_REPLIES] = {"replies_preempted_total", "counter",
                               "Replies that gave up their slot, to be recomputed."},
    [TRI_PARSED_BYTES] = {"parsed_bytes_total", "counter", "Bytes of the bodies that were parsed."},
    [TRI_SLOTS] = {"slots", "gauge", "Replies that can be generated at once."},
    [TRI_BUSY_SLOTS] = {"slots_busy", "gauge", "Replies being generated."},
    [TRI_QUEUED_REQUESTS] = {"requests_queued", "gauge", "Requests waiting for a slot."},
};

static const double BOUNDS[TRI_HISTOGRAM_BUCKETS - 1] = {0.01, 0.05, 0.1, 0.25, 0.5, 1,
                                                         2.5,  5,    10,  30,   60,  300};

void tri_metrics_add(tri_metrics *metrics, tri_metric metric, int64_t amount) {
    atomic_fetch_add(&metrics->values[metric], amount);
}

void tri_metrics_count_response(tri_metrics *metrics, unsigned status) {
    if (status < TRI_HTTP_STATUSES) atomic_fetch_add(&metrics->responses[status], 1);
}

void tri_histogram_observe(tri_histogram *histogram, double seconds) {
    size_t bucket = 0;
    while (bucket < TRI_HISTOGRAM_BUCKETS - 1 && seconds > BOUNDS[bucket]) bucket++;
    atomic_fetch_add(&histogram->buckets[bucket], 1);
    atomic_fetch_add(&histogram->microseconds, (unsigned long long)(seconds * 1e6));
}

static void write_heading(tri_buffer *out, const char *name, const char *type, const char *help) {
    tri_buffer_printf(out, "# HELP tritium_%s %s\n# TYPE tritium_%s %s\n", name, help, name, type);
}

static void write_histogram(tri_buffer *out, const char *name, const char *help,
                            tri_histogram *histogram) {
    write_heading(out, name, "histogram", help);
    unsigned long long count = 0;
    for (size_t i = 0; i < TRI_HISTOGRAM_BUCKETS; i++) {
        count += atomic_load(&histogram->buckets[i]);
        if (i < TRI_HISTOGRAM_BUCKETS - 1)
            tri_buffer_printf(out, "tritium_%s_bucket{le=\"%g\"} %llu\n", name, BOUNDS[i], count);
    }
    tri_buffer_printf(out, "tritium_%s_bucket{le=\"+Inf\"} %llu\n", name, count);
    tri_buffer_printf(out, "tritium_%s_sum %.6f\ntritium_%s_count %llu\n", name,
                      (double)atomic_load(&histogram->microseconds) / 1e6, name, count);
}

void tri_metrics_write(tri_metrics *metrics, tri_buffer *out) {
    for (size_t i = 0; i < TRI_METRIC_COUNT; i++) {
        write_heading(out, METRICS[i].name, METRICS[i].type, METRICS[i].help);
        tri_buffer_printf(out, "tritium_%s %lld\n", METRICS[i].name,
                          atomic_load(&metrics->values[i]));
    }
    write_heading(out, "responses_total", "counter", "HTTP responses, by status.");
    for (unsigned status = 0; status < TRI_HTTP_STATUSES; status++) {
        const unsigned long long count = atomic_load(&metrics->responses[status]);
        if (count)
            tri_buffer_printf(out, "tritium_responses_total{code=\"%u\"} %llu\n", status, count);
    }
    write_histogram(out, "first_token_seconds", "From joining the queue to the first token.",
                    &metrics->first_token);
    write_histogram(out, "reply_seconds", "From joining the queue to the last token.",
                    &metrics->whole_reply);
}
