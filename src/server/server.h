// Models behind HTTP APIs, and a chat page. api.h says how to add an API.
//
//   http -> access -> routes -> an API's reader -> request -> queue -> scheduler -> runners
//   http <--------------------- an API's writer <- reply <--- queue <-'
#pragma once

#include "server/models.h"

typedef struct tri_server tri_server;

typedef struct tri_names {
    const char *const *names; // "*" stands for any
    size_t count;
} tri_names;

// Whatever these point to outlives the server.
typedef struct tri_server_options {
    const char *host;
    uint16_t port; // 0 picks a free one

    const tri_model_source *models;
    size_t model_count;

    uint32_t slots; // replies that a model generates at once
    uint32_t queue; // requests that may wait beyond those
    uint32_t max_body;
    size_t reply_bytes; // the budget for replies that have not been read
    uint32_t max_connections;
    uint32_t idle_seconds;
    uint32_t rate_limit; // requests a second; 0 is no limit

    const char *api_key; // NULL for none
    tri_names origins;   // sites whose pages may call the API
    tri_names hosts;     // names to answer to, besides addresses and localhost

    // Called from any thread after each response, unless NULL. The line is printable ASCII.
    void (*log)(const char *request_line, unsigned status, double seconds);
    // Likewise, for what the operator should know.
    void (*notice)(const char *message);
} tri_server_options;

tritium_status tri_server_start(const tri_server_options *options, tri_server **server,
                                tritium_error *error);

uint16_t tri_server_port(const tri_server *server);
bool tri_server_is_loopback(const tri_server *server);

// Call it several times a second: see tri_models_check_files.
tritium_status tri_server_check_files(tri_server *server, tritium_error *error);

// Answers 503 from now on, but lets running replies go on. Returns true once all are sent.
bool tri_server_drain(tri_server *server);

// Ends running replies with an error, and releases everything. Accepts NULL.
void tri_server_stop(tri_server *server);
