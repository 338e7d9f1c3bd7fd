// One request and its response, as a route sees them. They travel by HTTP, or in a batch's files.
#pragma once

#include "server/budget.h"

enum { TRI_MAX_RESPONSE_HEADERS = 16 }; // more than any response has

// The rest of a streamed response.
typedef struct tri_source {
    // Waits for more and appends it; returns false with the last of it. Sets `out->failed` when
    // memory runs out or the client has left.
    bool (*more)(void *context, tri_buffer *out);
    void (*release)(void *context);
    void *context;
    const tri_buffer *no_memory_event; // sent last if memory runs out
} tri_source;

typedef struct tri_exchange tri_exchange;

typedef struct tri_client {
    const char *(*header)(const tri_exchange *exchange, const char *name);
    bool (*has_left)(const tri_exchange *exchange);
} tri_client;

struct tri_exchange {
    const tri_client *client; // NULL in a batch
    const char *method;
    const char *path;
    tri_buffer body;

    unsigned status;          // starts as 200
    const char *content_type; // starts as JSON's
    const char *headers[TRI_MAX_RESPONSE_HEADERS][2];
    size_t header_count;
    tri_buffer output;
    tri_fault_writer *write_fault; // starts as tri_fault_write
    tri_buffer ignored_fields;     // the text of a header
    tri_reservation reservation;   // for `output`; a route may reserve it before writing
    tri_source source;             // follows `output` when set
};

tri_exchange tri_exchange_start(const tri_client *client, const char *method, const char *path,
                                tri_budget *replies);

// Cancels whatever is left of its work.
void tri_exchange_free(tri_exchange *exchange);

// A header of the request, or NULL.
const char *tri_exchange_header(const tri_exchange *exchange, const char *name);

// Both strings last as long as the exchange.
void tri_exchange_add_header(tri_exchange *exchange, const char *name, const char *value);

// True once the client has left. Never waits.
bool tri_exchange_abandoned(const tri_exchange *exchange);
