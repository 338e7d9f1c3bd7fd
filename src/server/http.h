// HTTP through libmicrohttpd, with a thread for each connection, so a handler may simply wait.
#pragma once

#include "server/budget.h"

typedef struct tri_http tri_http;

// The rest of a streamed response.
typedef struct tri_source {
    // Waits for more and appends it; returns false with the last of it. Sets `out->failed` when
    // memory runs out or the client has left.
    bool (*more)(void *context, tri_buffer *out);
    void (*release)(void *context);
    void *context;
    const tri_buffer *exhausted; // ends the response in place of output that ran out of memory
} tri_source;

// One request and its response.
typedef struct tri_exchange {
    const char *method;
    const char *path;
    tri_buffer body;

    unsigned status;          // starts as 200
    const char *content_type; // starts as JSON's
    tri_buffer output;
    tri_fault_writer *write_fault; // starts as tri_fault_write
    tri_buffer ignored_fields;     // the text of a header
    tri_share share;               // covers `output` in the end; a route may cover more, and sooner
    tri_source source;             // follows `output` when set
} tri_exchange;

// A header of the request, or NULL.
const char *tri_exchange_header(const tri_exchange *exchange, const char *name);

// Both strings last as long as the exchange.
void tri_exchange_add_header(tri_exchange *exchange, const char *name, const char *value);

// True once the client has left. Never waits.
bool tri_exchange_abandoned(const tri_exchange *exchange);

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
