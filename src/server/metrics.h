// What /metrics reports. Any thread may add to it. Start from all zeros.
#pragma once

#include <stdatomic.h>

#include "base/buffer.h"

typedef enum tri_metric {
    TRI_PROMPT_TOKENS,
    TRI_CACHED_TOKENS,
    TRI_REPLY_TOKENS,
    TRI_ANTICIPATED_TOKENS,
    TRI_DRAFTED_TOKENS,
    TRI_ACCEPTED_TOKENS,
    TRI_STEPS,
    TRI_EMBEDDING_STEPS,
    TRI_REQUEST_STEPS,
    TRI_CANCELLED_REQUESTS,
    TRI_PREEMPTED_REPLIES,
    TRI_PARSED_BYTES,
    TRI_SLOTS,
    TRI_BUSY_SLOTS,
    TRI_QUEUED_REQUESTS,
    TRI_METRIC_COUNT
} tri_metric;

enum { TRI_HISTOGRAM_BUCKETS = 13, TRI_HTTP_STATUSES = 600 };

typedef struct tri_histogram {
    atomic_ullong buckets[TRI_HISTOGRAM_BUCKETS];
    atomic_ullong microseconds;
} tri_histogram;

typedef struct tri_metrics {
    atomic_llong values[TRI_METRIC_COUNT];
    atomic_ullong responses[TRI_HTTP_STATUSES];
    tri_histogram first_token;
    tri_histogram whole_reply;
} tri_metrics;

void tri_metrics_add(tri_metrics *metrics, tri_metric metric, int64_t amount);
void tri_metrics_count_response(tri_metrics *metrics, unsigned status);
void tri_histogram_observe(tri_histogram *histogram, double seconds);

// In Prometheus's text format.
void tri_metrics_write(tri_metrics *metrics, tri_buffer *out);
