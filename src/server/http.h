// HTTP through libmicrohttpd, with a thread for each connection, so a handler may simply wait.
#pragma once

#include "server/exchange.h"

typedef struct tri_http tri_http;

typedef struct tri_http_options {
    int socket; // listening; taken over by tri_http_start
    size_t max_body;
    tri_budget *replies;
    unsigned max_connections;
    unsigned idle_seconds;

    void *context;
    // Called with the headers alone; the body of a request that is refused here is not kept.
    bool (*admit)(void *context, tri_exchange *exchange, tri_fault *fault);
    // Returning false with no fault set drops the connection.
    bool (*serve)(void *context, tri_exchange *exchange, tri_fault *fault);
    // Called once the response is sent or given up. The status is 499 if the client left first.
    void (*done)(void *context, const char *request_line, unsigned status, double seconds);
} tri_http_options;

tritium_status tri_http_start(const tri_http_options *options, tri_http **http,
                              tritium_error *error);

// Gives responses under way a moment to leave, then closes every connection. Accepts NULL.
void tri_http_stop(tri_http *http);

// Decompresses `body` in place, to at most `limit` bytes. `encoding` is its Content-Encoding, or
// NULL.
bool tri_decode_body(const char *encoding, size_t limit, tri_buffer *body, tri_fault *fault);
