// OpenAI's chat completions, completions, embeddings and list of models. Its shape of error is
// tri_fault_write.
#pragma once

#include "server/api.h"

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

extern const tri_api tri_openai_chat_api, tri_openai_completion_api;

tri_route_fn tri_openai_chat, tri_openai_completion; // request.c
tri_route_fn tri_openai_embeddings;                  // embeddings.c
tri_route_fn tri_openai_models, tri_openai_model;    // models.c

tri_event_writer tri_openai_write_event; // reply.c
void tri_openai_write_whole(tri_reply *reply, tri_buffer *out);
