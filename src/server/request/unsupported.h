// Fields of OpenAI, vLLM, llama.cpp and Ollama that would change an answer in a way that this
// server cannot. Ignoring one would give a wrong result in silence.
#pragma once

#include "server/request/fields.h"

// Refuses such a field, unless it has the value that turns it off, which clients often send.
bool tri_check_unsupported(const char *key, const json_t *value, bool *known, tri_fault *fault);
