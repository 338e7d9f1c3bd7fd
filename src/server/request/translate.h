// Builds the internal request's chat, which has OpenAI's shape, from another API's. Each function
// takes references of its own, and refuses through `fault`.
#pragma once

#include "server/request/request.h"

typedef struct tri_translation {
    tri_request *request; // a chat that has begun
    const char *param;    // the API's name for its messages
    tri_fault *fault;
    json_t *messages; // the request's
} tri_translation;

bool tri_translation_begin(tri_translation *t, tri_request *request, const char *param,
                           tri_fault *fault);

// Call it after the last message. With `continues`, a last message of the assistant's that makes no
// call is the start of the reply.
bool tri_translation_end(tri_translation *t, bool continues);

// A system message with this content, unless that is empty or NULL.
bool tri_translate_system(tri_translation *t, json_t *content);

// Begins a message. Neighbouring ones of the system or the assistant become one, since templates
// expect that. `role` is static.
bool tri_translate_message(tri_translation *t, const char *role);

bool tri_translation_ends_with(const tri_translation *t, const char *role);

// These add to the latest message. `text` is a string. `content` is a string, an array of parts
// that have a `text`, or NULL; any other part, such as an image, is refused.
bool tri_translate_text(tri_translation *t, json_t *text);
bool tri_translate_content(tri_translation *t, json_t *content);
bool tri_translate_reasoning(tri_translation *t, json_t *text);
// `arguments` is an object, or its text.
bool tri_translate_call(tri_translation *t, json_t *id, json_t *name, json_t *arguments);

// A whole message, with the result of the call `id`.
bool tri_translate_result(tri_translation *t, json_t *id, json_t *content);

// Offers a function. `tool` has its `name`, and perhaps `description`, `strict` and `schema_key`.
bool tri_translate_tool(tri_translation *t, const json_t *tool, const char *schema_key);

// Takes ownership of `choice`, which is NULL when it could not be made.
bool tri_translate_tool_choice(tri_translation *t, json_t *choice);

// {"type": "function", "function": {"name": name}}; NULL when memory runs out.
json_t *tri_named_function(json_t *name);
