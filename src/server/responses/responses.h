// OpenAI's Responses API, without stored state. Its shape of error is tri_fault_write.
#pragma once

#include "server/api.h"
#include "server/content_blocks.h"

typedef struct tri_responses_state {
    tri_buffer settings; // the members of the request that a response repeats, each after a comma
    tri_content_blocks blocks;
    size_t events; // sent so far
} tri_responses_state;

extern const tri_api tri_responses_api;
tri_route_fn tri_responses_create; // request.c

tri_event_writer tri_responses_write_event; // reply.c
void tri_responses_write_whole(tri_reply *reply, tri_buffer *out);
