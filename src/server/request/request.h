// A request for a completion or a chat completion, from its bytes to tokens and options.
#pragma once

#include "generate/options.h"
#include "server/fault.h"
#include "text/chat/conversation.h"

enum {
    TRI_MAX_CHOICES = 256, // prompts times `n`
    TRI_MAX_MESSAGES = 4096,
    TRI_MAX_TOOLS = 128,
    TRI_MAX_STOPS = 32,
    TRI_MAX_STOP_BYTES = 1024,
    TRI_MAX_BIASES = 4096,
    TRI_MAX_SCORES = 1 << 20 // log probabilities in one reply
};

// The model as clients see it.
typedef struct tri_served_model {
    const char *name;
    const tritium_tokenizer *tokenizer;
    const tritium_chat_options *template; // NULL for the model's own
    const char *think;                    // for requests that do not say; may be NULL
    bool reasons;                         // its vocabulary has the tags
    uint32_t vocab_size;
    uint32_t context_length;
    tri_reply_defaults defaults;
    bool seeded; // a request that has no seed takes the default's rather than a fresh one
} tri_served_model;

typedef enum tri_api { TRI_API_COMPLETION, TRI_API_CHAT } tri_api;

typedef struct tri_prompt {
    tritium_token *tokens;
    size_t count;
} tri_prompt;

// Choice c answers prompt c / n, with the seed `options.seed` + c % n.
typedef struct tri_request {
    tri_api api;
    tri_prompt *prompts;
    size_t prompt_count;
    uint32_t n;
    tritium_generation_options options;
    bool stream;
    bool include_usage;
    bool echo;
    bool calls_tool; // the model writes {"name": ..., "arguments": ...}
    bool fresh_seed; // the seed was drawn for this request, and matters
    tri_conversation conversation;

    // What `options` points to.
    char *stops[TRI_MAX_STOPS];
    tritium_token_value *biases;
    char *schema;
} tri_request;

// Takes any bytes. Call tri_request_free even after a failure.
bool tri_request_parse(const tri_served_model *model, tri_api api, const void *body, size_t size,
                       tri_request *request, tri_fault *fault);
void tri_request_free(tri_request *request);

static inline size_t tri_request_choices(const tri_request *request) {
    return request->prompt_count * request->n;
}

static inline const tri_prompt *tri_request_prompt(const tri_request *request, size_t choice) {
    return &request->prompts[choice / request->n];
}
