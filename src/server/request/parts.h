// The parts of a request that have a file to themselves.
#pragma once

#include "server/request/fields.h"
#include "server/request/request.h"

// `chat_template_kwargs`, `reasoning_effort` and `think_budget`. Call it first, since it chooses
// the defaults that the other fields replace.
bool tri_read_thinking(tri_fields *fields, const tri_served_model *model, tri_request *request);

// Token limits, sampling, penalties, biases, stop strings and the seed.
bool tri_read_sampling(tri_fields *fields, const tri_served_model *model, tri_request *request);

// `messages`, with past tool calls and their results as plain turns.
bool tri_read_messages(tri_fields *fields, tri_conversation *conversation);

// `response_format`, as the request's schema.
bool tri_read_format(tri_fields *fields, tri_request *request);

// `tools` and `tool_choice`: a forced call becomes a schema, and a note in the system message.
bool tri_read_tools(tri_fields *fields, tri_request *request);
