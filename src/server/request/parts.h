// The steps from `request->chat` to `request->template_input`.
#pragma once

#include "server/request/request.h"

// `messages`, each with its content as one string.
bool tri_prepare_messages(tri_request *request, tri_fault *fault);

// `tools`, `tool_choice` and `parallel_tool_calls`, for both the prompt and the generation.
bool tri_prepare_tools(tri_request *request, tri_fault *fault);

// These work on the prepared messages. The second joins all those of the system into the first.
bool tri_has_later_system_message(const tri_request *request);
bool tri_gather_system_messages(tri_request *request, tri_fault *fault);
