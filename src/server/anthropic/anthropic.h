// Anthropic's Messages API. A request's state is the tri_content_blocks of its reply.
#pragma once

#include "server/api.h"
#include "server/content_blocks.h"

extern const tri_api tri_anthropic_api;
tri_route_fn tri_anthropic_messages, tri_anthropic_count_tokens; // request.c

tri_fault_writer tri_anthropic_write_fault; // reply.c
tri_event_writer tri_anthropic_write_event;
void tri_anthropic_write_whole(tri_reply *reply, tri_buffer *out);
