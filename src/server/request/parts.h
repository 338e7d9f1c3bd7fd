// The steps from `request->chat` to `request->template_input`.
#pragma once

#include "server/request/request.h"

// `messages`, with past tool calls and their results as plain turns.
bool tri_prepare_messages(tri_request *request, tri_fault *fault);

// `tools` and `tool_choice`: a forced call becomes a schema, and a note in the system message.
bool tri_prepare_tools(tri_request *request, tri_fault *fault);
