// What each path does. api.h says how to add one.
#pragma once

#include "server/service.h"

typedef struct tri_route {
    const char *method;
    const char *path; // one that ends in * stands for all paths with that prefix
    tri_route_fn *serve;
    tri_fault_writer *write_fault; // the API's shape of error, for the access rules' refusals too
    bool open;                     // needs no key, and does not count towards the rate limit
} tri_route;

// NULL when there is none.
const tri_route *tri_route_at(const char *path);

// Gives the exchange the route's shape of error. Refuses with 404 or 405. A path may leave out its
// /v1, and a browser's preflight has a route of its own.
const tri_route *tri_route_find(tri_exchange *exchange, tri_fault *fault);

tri_route_fn tri_route_tokenize, tri_route_detokenize, tri_route_tokenizer_info; // route_tokens.c
