#include "server/http.h"

#include <microhttpd.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/size.h"
#include "os/clock.h"
#include "os/socket.h"

enum {
    HEADER_BYTES = 32 << 10, // of a request; libmicrohttpd answers 431 past it
    STACK_BYTES = 2 << 20,   // for deeply nested JSON; some systems give a thread far less
    STREAM_BLOCK = 8 << 10,
    CLIENT_LEFT = 499,
    // A client that is cut off while it sends never sees why, so a refused body is read to its end
    // unless it is this far over the limit.
    DISCARD_BYTES = 32 << 20
};

static const double FLUSH_SECONDS = 2;

struct tri_http {
    tri_http_options options;
    struct MHD_Daemon *daemon;
    atomic_size_t responding;
};

typedef struct transfer {
    tri_exchange exchange; // first, so that a pointer to it is one to the whole
    tri_http *http;
    struct MHD_Connection *connection;
    char request_line[128];
    double began;
    uint64_t received;
    tri_fault fault; // its status is 0 until the request is refused
    bool responding;
    bool queued;
    size_t sent; // of what is being streamed
    bool drained;
} transfer;

static const char *request_header(const tri_exchange *exchange, const char *name) {
    const transfer *whole = (const transfer *)exchange;
    return MHD_lookup_connection_value(whole->connection, MHD_HEADER_KIND, name);
}

static bool client_has_left(const tri_exchange *exchange) {
    const transfer *whole = (const transfer *)exchange;
    const union MHD_ConnectionInfo *info =
        MHD_get_connection_info(whole->connection, MHD_CONNECTION_INFO_CONNECTION_FD);
    return info && tri_socket_abandoned(info->connect_fd);
}

static const tri_client CLIENT = {request_header, client_has_left};

// ---- Responding ----

// The time that the server took must not count as the client's idle time. libmicrohttpd restarts
// its timer only when the timeout changes from 0.
static void restart_idle_time(const transfer *at) {
    MHD_set_connection_option(at->connection, MHD_CONNECTION_OPTION_TIMEOUT, 0U);
    MHD_set_connection_option(at->connection, MHD_CONNECTION_OPTION_TIMEOUT,
                              at->http->options.idle_seconds);
}

static const tri_buffer *being_streamed(const tri_exchange *exchange) {
    return exchange->output.failed ? exchange->source.no_memory_event : &exchange->output;
}

static ssize_t read_stream(void *context, uint64_t position, char *block, size_t capacity) {
    (void)position;
    transfer *at = context;
    tri_exchange *exchange = &at->exchange;
    tri_buffer *output = &exchange->output;
    while (at->sent == being_streamed(exchange)->size) {
        if (at->drained) return MHD_CONTENT_READER_END_OF_STREAM;
        tri_buffer_truncate(output, 0);
        at->sent = 0;
        at->drained = !exchange->source.more(exchange->source.context, output) || output->failed;
        if (output->failed && tri_exchange_abandoned(exchange))
            return MHD_CONTENT_READER_END_WITH_ERROR;
        restart_idle_time(at);
    }
    const tri_buffer *bytes = being_streamed(exchange);
    const size_t size = tri_min(capacity, bytes->size - at->sent);
    memcpy(block, bytes->data + at->sent, size);
    at->sent += size;
    return (ssize_t)size;
}

static void write_fault(transfer *at) {
    tri_exchange *exchange = &at->exchange;
    tri_buffer_free(&exchange->output);
    exchange->write_fault(&at->fault, &exchange->output);
    tri_buffer_append_string(&exchange->output, "\n");
    exchange->status = at->fault.status;
    exchange->content_type = "application/json";
    if (exchange->status == 429 || exchange->status == 503)
        tri_exchange_add_header(exchange, "Retry-After", "1");
}

static enum MHD_Result respond(transfer *at) {
    tri_exchange *exchange = &at->exchange;
    if (exchange->output.failed) (void)TRI_DENY_NO_MEMORY(&at->fault);
    if (!at->fault.status)
        tri_budget_reserve(&exchange->reservation, exchange->output.size, &at->fault);
    if (at->fault.status) write_fault(at);
    if (exchange->output.failed) return MHD_NO;
    tri_exchange_add_header(exchange, "Content-Type", exchange->content_type);
    tri_exchange_add_header(exchange, "Cache-Control", "no-store");
    tri_exchange_add_header(exchange, "X-Content-Type-Options", "nosniff");

    struct MHD_Response *response =
        exchange->source.more && !at->fault.status
            ? MHD_create_response_from_callback(MHD_SIZE_UNKNOWN, STREAM_BLOCK, read_stream, at,
                                                NULL)
            : MHD_create_response_from_buffer(exchange->output.size, exchange->output.data,
                                              MHD_RESPMEM_PERSISTENT);
    if (!response) return MHD_NO;
    enum MHD_Result result = MHD_YES;
    for (size_t i = 0; result == MHD_YES && i < exchange->header_count; i++)
        result =
            MHD_add_response_header(response, exchange->headers[i][0], exchange->headers[i][1]);
    if (result == MHD_YES) result = MHD_queue_response(at->connection, exchange->status, response);
    MHD_destroy_response(response);
    at->queued = result == MHD_YES;
    return result;
}

// ---- Receiving ----

static bool is_beyond_discarding(const transfer *at, uint64_t size) {
    return size > (uint64_t)at->http->options.max_body + DISCARD_BYTES;
}

static void check_size(transfer *at, uint64_t size) {
    const size_t limit = at->http->options.max_body;
    if (size > limit && !at->fault.status)
        (void)TRI_DENY(&at->fault, 413, "request_too_large",
                       "the request's body is over the limit of %zu bytes", limit);
}

// The strings of a request may be gone by the time it is logged, and must be safe to print.
static void note_request_line(transfer *at) {
    snprintf(at->request_line, sizeof at->request_line, "%s %s", at->exchange.method,
             at->exchange.path);
    for (char *c = at->request_line; *c; c++)
        if (*c < ' ' || *c > '~') *c = '?';
}

static enum MHD_Result receive_headers(transfer *at) {
    const tri_http_options *options = &at->http->options;
    note_request_line(at);
    const char *length = tri_exchange_header(&at->exchange, "Content-Length");
    const uint64_t announced = length ? strtoull(length, NULL, 10) : 0;
    if (options->admit(options->context, &at->exchange, &at->fault)) check_size(at, announced);
    if (!at->fault.status) return MHD_YES;
    const bool asks_first = tri_exchange_header(&at->exchange, "Expect") != NULL;
    return asks_first || is_beyond_discarding(at, announced) ? respond(at) : MHD_YES;
}

static enum MHD_Result receive_body(transfer *at, const char *bytes, size_t *size) {
    at->received += *size;
    check_size(at, at->received);
    if (!at->fault.status) tri_buffer_append(&at->exchange.body, bytes, *size);
    *size = 0;
    // The whole body must arrive within four idle timeouts, so a slow sender cannot hold a
    // connection forever.
    const bool overdue = tri_now() - at->began > 4.0 * at->http->options.idle_seconds;
    return overdue || is_beyond_discarding(at, at->received) ? MHD_NO : MHD_YES;
}

static enum MHD_Result serve(transfer *at) {
    const tri_http_options *options = &at->http->options;
    at->responding = true;
    atomic_fetch_add(&at->http->responding, 1);
    if (at->exchange.body.failed) (void)TRI_DENY_NO_MEMORY(&at->fault);
    if (!at->fault.status)
        tri_decode_body(tri_exchange_header(&at->exchange, "Content-Encoding"), options->max_body,
                        &at->exchange.body, &at->fault);
    if (!at->fault.status && !options->serve(options->context, &at->exchange, &at->fault) &&
        !at->fault.status)
        return MHD_NO;
    tri_buffer_free(&at->exchange.body);
    restart_idle_time(at);
    return respond(at);
}

// Called for the headers, for each part of the body, and once more at its end.
static enum MHD_Result handle(void *http, struct MHD_Connection *connection, const char *path,
                              const char *method, const char *version, const char *bytes,
                              size_t *size, void **state) {
    (void)version;
    if (*state) return *size ? receive_body(*state, bytes, size) : serve(*state);
    transfer *at = *state = tri_alloc(1, sizeof *at);
    if (!at) return MHD_NO;
    at->http = http;
    at->exchange = tri_exchange_start(&CLIENT, method, path, at->http->options.replies);
    at->connection = connection;
    at->began = tri_now();
    return receive_headers(at);
}

static void complete(void *context, struct MHD_Connection *connection, void **state,
                     enum MHD_RequestTerminationCode how) {
    (void)connection;
    tri_http *http = context;
    transfer *at = *state;
    if (!at) return;
    const unsigned status = at->exchange.status;
    tri_exchange_free(&at->exchange);
    const bool sent =
        at->queued && (how == MHD_REQUEST_TERMINATED_COMPLETED_OK || at->fault.status);
    http->options.done(http->options.context, at->request_line, sent ? status : CLIENT_LEFT,
                       tri_now() - at->began);
    if (at->responding) atomic_fetch_sub(&http->responding, 1);
    free(at);
    *state = NULL;
}

tritium_status tri_http_start(const tri_http_options *options, tri_http **http,
                              tritium_error *error) {
    tri_http *made = tri_alloc(1, sizeof *made);
    if (!made) return TRI_NO_MEMORY(error, "the server");
    made->options = *options;
    struct MHD_OptionItem settings[] = {
        {MHD_OPTION_LISTEN_SOCKET, options->socket, NULL},
        {MHD_OPTION_CONNECTION_LIMIT, options->max_connections, NULL},
        {MHD_OPTION_CONNECTION_TIMEOUT, options->idle_seconds, NULL},
        {MHD_OPTION_CONNECTION_MEMORY_LIMIT, HEADER_BYTES, NULL},
        {MHD_OPTION_THREAD_STACK_SIZE, STACK_BYTES, NULL},
        {MHD_OPTION_END, 0, NULL},
    };
    const unsigned flags =
        MHD_USE_THREAD_PER_CONNECTION | MHD_USE_AUTO_INTERNAL_THREAD | MHD_USE_ITC;
    made->daemon = MHD_start_daemon(flags, 0, NULL, NULL, handle, made, MHD_OPTION_ARRAY, settings,
                                    MHD_OPTION_NOTIFY_COMPLETED, complete, made, MHD_OPTION_END);
    if (!made->daemon) {
        free(made);
        return TRI_FAIL(error, TRITIUM_IO_ERROR,
                        "cannot start the HTTP server: out of memory, threads or file descriptors");
    }
    *http = made;
    return TRITIUM_OK;
}

void tri_http_stop(tri_http *http) {
    if (!http) return;
    const double deadline = tri_now() + FLUSH_SECONDS;
    while (atomic_load(&http->responding) && tri_now() < deadline) tri_sleep(0.005);
    MHD_stop_daemon(http->daemon);
    free(http);
}
