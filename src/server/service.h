// What the routes share.
#pragma once

#include "os/thread.h"
#include "server/exchange.h"
#include "server/models.h"
#include "server/queue.h"
#include "server/request/fields.h"
#include "server/server.h"

typedef struct tri_service {
    tri_models *models;
    tri_queue *queue;
    tri_metrics metrics;
    tri_budget replies;
    long long started; // seconds since 1970

    // Parsed JSON takes many times the memory of its text, so large bodies are parsed one at a
    // time. Huge ones have a lock of their own, so that they do not delay the others.
    tri_mutex *large_body, *huge_body;
    void (*notice)(const char *message); // may be NULL
    tri_mutex *noticed_mutex;
    tri_buffer noticed; // the ignored fields that have been logged, each followed by a NUL
} tri_service;

// `service` starts as zeros. Free it after a failure too.
tritium_status tri_service_init(tri_service *service, const tri_server_options *options,
                                tritium_error *error);
void tri_service_free(tri_service *service);

// What to hold while parsing a text of this size; NULL for a small one.
tri_mutex *tri_service_parse_lock(const tri_service *service, size_t size);

// Writes the response to `exchange`. Returning false with no fault drops the connection.
typedef bool tri_route_fn(tri_service *service, tri_exchange *exchange, tri_fault *fault);

// Takes what it needs from `fields`, which are gone afterwards. Refuses through `fields->fault`.
typedef bool tri_body_reader(void *context, const tri_served_model *model, tri_fields *fields);

// Parses the JSON body, loads the model that its `model` names, and calls `read` once. Fields that
// `read` leaves are named in a header, and once in the log. `read` must not wait for the engine.
bool tri_service_read_body(tri_service *service, tri_exchange *exchange, tri_body_reader *read,
                           void *context, tri_fault *fault);
