#include "server/server.h"

#include <stdlib.h>

#include "base/memory.h"
#include "os/socket.h"
#include "server/access.h"
#include "server/http.h"
#include "server/routes.h"
#include "server/scheduler.h"

struct tri_server {
    tri_server_options options;
    tri_service service;
    tri_rate_limit rate;
    tri_listener listener;
    tri_scheduler *scheduler;
    tri_http *http;
};

static bool admit(void *context, tri_exchange *exchange, tri_fault *fault) {
    tri_server *server = context;
    // The route is found first, for its format of error. A 403 overrides its 404 or 405.
    const tri_route *route = tri_route_find(exchange, fault);
    if (!tri_access_check_site(&server->options, server->listener.loopback, exchange, fault))
        return false;
    // The key comes first, so that clients without it cannot use up the rate limit.
    return route &&
           (route->open || (tri_access_check_key(server->options.api_key, exchange, fault) &&
                            tri_access_check_rate(&server->rate, fault)));
}

static bool serve(void *context, tri_exchange *exchange, tri_fault *fault) {
    tri_server *server = context;
    const tri_route *route = tri_route_find(exchange, fault);
    return route && route->serve(&server->service, exchange, fault);
}

static void note_response(void *context, const char *request_line, unsigned status,
                          double seconds) {
    tri_server *server = context;
    tri_metrics_count_response(&server->service.metrics, status);
    if (server->options.log) server->options.log(request_line, status, seconds);
}

static tritium_status start(tri_server *server, tritium_error *error) {
    const tri_server_options *options = &server->options;
    tri_service *service = &server->service;
    server->rate = (tri_rate_limit){.mutex = tri_mutex_create(), .per_second = options->rate_limit};
    if (!server->rate.mutex) return TRI_NO_MEMORY(error, "the server");
    TRI_TRY(tri_service_init(service, options, error));
    // Out of descriptors, libmicrohttpd's listening thread would spin.
    TRI_TRY(tri_socket_reserve(options->max_connections, error));
    TRI_TRY(tri_scheduler_start(service->models, options->slots, TRI_FOR_LATENCY, service->queue,
                                &service->metrics, &server->scheduler, error));
    TRI_TRY(tri_socket_listen(options->host, options->port, &server->listener, error));
    const tri_http_options http = {
        .socket = server->listener.socket,
        .max_body = options->max_body,
        .replies = &service->replies,
        .max_connections = options->max_connections,
        .idle_seconds = options->idle_seconds,
        .context = server,
        .admit = admit,
        .serve = serve,
        .done = note_response,
    };
    return tri_http_start(&http, &server->http, error);
}

tritium_status tri_server_start(const tri_server_options *options, tri_server **server,
                                tritium_error *error) {
    tri_server *made = tri_alloc(1, sizeof *made);
    if (!made) return TRI_NO_MEMORY(error, "the server");
    made->options = *options;
    const tritium_status status = start(made, error);
    if (status == TRITIUM_OK)
        *server = made;
    else
        tri_server_stop(made);
    return status;
}

uint16_t tri_server_port(const tri_server *server) {
    return server->listener.port;
}

bool tri_server_is_loopback(const tri_server *server) {
    return server->listener.loopback;
}

tritium_status tri_server_check_files(tri_server *server, tritium_error *error) {
    return tri_models_check_files(server->service.models, error);
}

bool tri_server_drain(tri_server *server) {
    tri_queue_close(server->service.queue, false);
    return tri_queue_is_drained(server->service.queue);
}

void tri_server_stop(tri_server *server) {
    if (!server) return;
    tri_scheduler_stop(server->scheduler);
    tri_http_stop(server->http);
    tri_service_free(&server->service);
    tri_mutex_destroy(server->rate.mutex);
    free(server);
}
