// Takes a request from its body to its last byte of response, for any API.
#pragma once

#include "server/api.h"
#include "server/service.h"

// Reads the request, queues it, and answers with a stream or a whole reply.
bool tri_driver_generate(const tri_api *api, tri_service *service, tri_exchange *exchange,
                         tri_fault *fault);

// Queues other work for the model's engine, such as embedding, and waits for its end. As a route
// does, it returns false with no fault if the client has left.
bool tri_driver_run_job(tri_service *service, tri_exchange *exchange, const tri_served_model *model,
                        tri_server_job job, tri_fault *fault);
