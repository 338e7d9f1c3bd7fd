// What each path does.
#pragma once

#include "os/thread.h"
#include "server/http.h"
#include "server/queue.h"

// What the routes share.
typedef struct tri_service {
    tri_served_model model;
    tri_queue *queue;
    tri_metrics metrics;
    long long started; // seconds since 1970
    tri_mutex *large_body;
} tri_service;

// JSON takes many times its size while it is parsed, so large bodies take turns between these.
void tri_service_begin_parsing(tri_service *service, const tri_exchange *exchange);
void tri_service_end_parsing(tri_service *service, const tri_exchange *exchange);

typedef bool tri_route_fn(tri_service *service, tri_exchange *exchange, tri_fault *fault);

typedef struct tri_route {
    const char *method;
    const char *path; // one that ends in * stands for all that begin so
    tri_route_fn *serve;
    bool open; // needs no key, and does not count towards the rate limit
} tri_route;

// Refuses with 404 or 405. A browser's preflight has a route of its own.
const tri_route *tri_route_find(tri_exchange *exchange, tri_fault *fault);

tri_route_fn tri_route_completion, tri_route_chat;                               // route_generate.c
tri_route_fn tri_route_tokenize, tri_route_detokenize, tri_route_tokenizer_info; // route_tokens.c
