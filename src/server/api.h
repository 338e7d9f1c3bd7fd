// An API that generates text is a translation: from its request to a tri_request, and from the
// events of a tri_reply to its own objects. The driver does everything between.
//
// To add one, as openai/ does:
//   1. Make a folder, and list it in CMakeLists.txt.
//   2. Fill a tri_api, and write a route that passes it to tri_driver_generate.
//   3. Add a row to the table in routes.c, with the API's shape of error. The access rules then
//      cover it.
// A route that generates nothing reads its body with tri_service_read_body (service.h), and gives
// any work for the engine to tri_driver_run_job.
#pragma once

#include "server/reply.h"
#include "server/service.h"

// The writers append to `out`, and set `out->failed` when memory runs out.
typedef struct tri_api {
    const char *stream_type; // the Content-Type of a stream

    // The API's own memory of one request, as `request->state`. It starts as zeros.
    size_t state_size;
    void (*release_state)(void *state); // frees what it points to; may be NULL

    // Translates the body, as request/request.h describes. `request->model` is already set.
    bool (*read)(tri_fields *fields, tri_request *request);

    // With `request->stream`: called for each event, once `reply` includes it.
    void (*write_event)(tri_reply *reply, const tri_reply_event *event, tri_buffer *out);
    // Otherwise: called once, for the finished reply. A failure is then a plain HTTP error.
    void (*write_whole)(tri_reply *reply, tri_buffer *out);
} tri_api;

// ---- The driver ----

// Reads the request, queues it, and answers with a stream or a whole reply.
bool tri_driver_generate(const tri_api *api, tri_service *service, tri_exchange *exchange,
                         tri_fault *fault);

// Queues other work for the model's engine, such as embedding, and waits for its end. As a route
// does, it returns false with no fault if the client has left.
bool tri_driver_run_job(tri_service *service, tri_exchange *exchange, const tri_served_model *model,
                        tri_server_job job, tri_fault *fault);
