// OpenAI's objects: one at the end, or a stream of server-sent events with a chunk for each token.
#pragma once

#include "server/reply.h"

// How much of a choice has been sent.
typedef struct tri_openai_progress {
    size_t reasoning, text; // bytes
    size_t calls;           // that have been named
    size_t arguments;       // bytes, of the last of those
} tri_openai_progress;

typedef struct tri_openai_state {
    bool include_usage;
    tri_openai_progress sent[TRI_MAX_CHOICES];
} tri_openai_state;

void tri_openai_write_event(tri_reply *reply, const tri_reply_event *event, tri_buffer *out);
void tri_openai_write_whole(tri_reply *reply, tri_buffer *out);
