// OpenAI's chat completions, completions, embeddings and list of models. Its shape of error is
// tri_fault_write.
#pragma once

#include "server/api.h"
#include "server/service.h"

extern const tri_api tri_openai_chat_api, tri_openai_completion_api;

tri_route_fn tri_openai_chat, tri_openai_completion; // request.c
tri_route_fn tri_openai_embeddings;                  // embeddings.c
tri_route_fn tri_openai_models, tri_openai_model;    // models.c
