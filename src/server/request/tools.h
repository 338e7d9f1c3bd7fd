// The tools' way from `request->chat` to `request->template_input`.
#pragma once

#include "server/request/request.h"

// `tools`, `tool_choice` and `parallel_tool_calls`, for both the prompt and the generation.
bool tri_prepare_tools(tri_request *request, tri_fault *fault);
