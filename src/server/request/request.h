// The one request that every API is translated to. An API's reader:
//   1. calls tri_request_begin_chat or tri_request_begin_completion, which choose the defaults;
//   2. for a chat, gives its parts to tri_request_set_chat;
//   3. changes `options`, by hand or with the functions below, and sets `stream`.
// tri_request_prepare then makes the prompts' tokens. Each function refuses through `fault`, in
// which `param` is the API's own name for the field.
#pragma once

#include "server/models.h"
#include "server/request/fields.h"
#include "text/tools/tool_set.h"

enum {
    TRI_MAX_CHOICES = 256, // prompts times `n`
    TRI_MAX_MESSAGES = 4096,
    TRI_MAX_STOPS = 32,
    TRI_MAX_STOP_BYTES = 1024,
    TRI_MAX_BIASES = 4096,
    TRI_MAX_SCORES = 1 << 20 // log probabilities in one reply
};

typedef struct tri_prompt {
    tritium_token *tokens;
    size_t count;
} tri_prompt;

// Work for an engine other than a reply. `step` runs on the engine's thread, between the passes of
// other requests, until it fails or sets `*done`; it should take about one pass each time. If the
// client leaves first, `abandon` runs there instead, to give back what it holds of the engine.
typedef struct tri_server_job {
    tritium_status (*step)(void *context, tritium_engine *engine, bool *done, tritium_error *error);
    void (*abandon)(void *context);
    void *context;
} tri_server_job;

// Choice c answers prompt c / n, with the seed `options.seed` + c % n.
typedef struct tri_request {
    const tri_served_model *model;
    void *state; // the API's own: see tri_api

    tritium_generation_options options;
    uint32_t n;
    bool stream;
    bool echo;       // a completion's text begins with its prompt
    bool seeded;     // `options.seed` was given
    bool only_loads; // the client wants the model loaded, and no text

    // Set by the functions below.
    bool is_chat;
    json_t *chat;           // as the API gave it; NULL once it is prepared
    json_t *template_input; // what tri_chat_encode is given
    tri_prompt *prompts;
    size_t prompt_count;
    bool calls_tool;          // the answer must be a call
    bool fresh_seed;          // the seed was drawn for this request, and matters
    const char *schema_param; // the field that an error in the schema names
    tri_server_job job;       // if set, only `model` matters besides

    // What `options` points to.
    char *stops[TRI_MAX_STOPS];
    tritium_token_value *biases;
    char *schema, *tools;
} tri_request;

// Call tri_request_free in the end, even after a failure.
tri_request tri_request_start(const tri_served_model *model);
void tri_request_free(tri_request *request);

// ---- Chats ----

// `kwargs` overrides `effort`, which overrides the server's --think. Any member may be NULL.
typedef struct tri_thinking {
    const char *effort; // "none" or "off"; "on"; or a level, mapped to one that the template takes
    json_t *kwargs;     // the template's variables
    const char *param;
} tri_thinking;

// A budget for the reasoning is `options.think_budget`, to be set afterwards.
bool tri_request_begin_chat(tri_request *request, tri_thinking thinking, tri_fault *fault);

// `key` is "messages", "tools", "tool_choice", "parallel_tool_calls", "continue_final_message" or
// "add_generation_prompt", and `value` is as in OpenAI's or vLLM's chat completions. The request
// takes a reference of its own. A NULL value is left out.
bool tri_request_set_chat(tri_request *request, const char *key, json_t *value, tri_fault *fault);

// Renders and encodes the chat as the one prompt, whether or not it fits the context. This is for
// counting, in place of tri_request_prepare.
bool tri_request_encode_chat(tri_request *request, tri_fault *fault);

// ---- Completions ----

// `prompts` is a string, an array of token ids, or an array of those. `flags` are those of
// tritium_tokenize.
bool tri_request_begin_completion(tri_request *request, const json_t *prompts, unsigned flags,
                                  tri_fault *fault);

// ---- Both ----

// Token limits, sampling, penalties, biases, stop strings and the seed, under the names that
// OpenAI, vLLM, llama.cpp and Ollama's `options` give them.
bool tri_read_sampling(tri_fields *fields, tri_request *request);

// `stops` is a string or an array of them. NULL changes nothing.
bool tri_request_set_stops(tri_request *request, const json_t *stops, const char *param,
                           tri_fault *fault);

// Constrains the answer to `schema`, or to any JSON object if that is NULL. Unless `strict`, what
// cannot be enforced is named in the reply instead of being refused. `param` is static.
bool tri_request_set_schema(tri_request *request, const json_t *schema, bool strict,
                            const char *param, tri_fault *fault);

// Renders and encodes a chat, draws a seed, and checks that everything fits.
bool tri_request_prepare(tri_request *request, tri_fault *fault);

// The tokens that a prepared chat's next prompt will begin with, after this reply. False if there
// are none to give. Release them with free.
bool tri_request_next_turn(tri_request *request, tri_span reasoning, tri_span answer,
                           tri_prompt *next);

static inline size_t tri_request_choices(const tri_request *request) {
    return request->prompt_count * request->n;
}

static inline const tri_prompt *tri_request_prompt(const tri_request *request, size_t choice) {
    return &request->prompts[choice / request->n];
}
