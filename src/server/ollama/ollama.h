// Ollama's API. A stream is one JSON object a line.
#pragma once

#include "server/api.h"

typedef struct tri_ollama_state {
    bool generates; // /api/generate, not /api/chat
    bool unloads;   // it has no prompt, and a `keep_alive` of zero
} tri_ollama_state;

extern const tri_api tri_ollama_chat_api, tri_ollama_generate_api;
tri_route_fn tri_ollama_chat, tri_ollama_generate; // request.c

tri_fault_writer tri_ollama_write_fault; // reply.c
tri_event_writer tri_ollama_write_event;
void tri_ollama_write_whole(tri_reply *reply, tri_buffer *out);
void tri_ollama_write_time(long long seconds, tri_buffer *out); // since 1970, as a JSON string

tri_route_fn tri_ollama_embed, tri_ollama_embeddings;                             // embed.c
tri_route_fn tri_ollama_tags, tri_ollama_ps, tri_ollama_show, tri_ollama_version; // models.c
