// The models of a server, by name. Thread-safe, unless a function says otherwise.
#pragma once

#include "server/fault.h"

// Saves a prompt's KV cache across restarts. Both functions may be NULL.
typedef struct tri_prompt_store {
    tritium_status (*restore)(const void *context, tritium_sequence *sequence,
                              tritium_error *error);
    void (*save)(const void *context, const tritium_sequence *sequence, size_t count);
    const void *context;
} tri_prompt_store;

// The options that a request starts from, for each kind of reply.
typedef struct tri_reply_defaults {
    tritium_generation_options completion;
    tritium_generation_options thinking, not_thinking; // turns of a chat
} tri_reply_defaults;

// A loaded model. It lasts, unchanged, as long as the server.
typedef struct tri_served_model {
    const char *name;
    size_t index; // among the server's

    // What its source fills in.
    const tritium_model *weights; // with a tokenizer
    tritium_engine_options engine;
    const tritium_chat_options *template; // NULL for the model's own
    const char *think;                    // for requests that do not say; may be NULL
    tri_reply_defaults defaults;
    bool seeded; // a request that has no seed takes the default's rather than a fresh one
    tri_prompt_store prompt_store;

    const tritium_tokenizer *tokenizer;
    bool reasons; // its vocabulary has <think> and </think>
    bool embeds;  // it gives vectors, not text
    uint32_t vocab_size;
    uint32_t context_length;
} tri_served_model;

// What is known of a model without loading it.
typedef struct tri_model_listing {
    const char *name;
    uint64_t file_bytes;
    const tri_served_model *loaded; // NULL until its first use
    uint32_t context_length;        // 0 until then
} tri_model_listing;

// Whatever this points to, or opens, outlives the server.
typedef struct tri_model_source {
    const char *name;
    uint64_t file_bytes;
    // Called from any thread, one call at a time, until it has succeeded once.
    tritium_status (*open)(void *context, tri_served_model *model, tritium_error *error);
    void *context;
    bool takes_lease; // so that the model is still served after `cp` overwrites its file
} tri_model_source;

typedef struct tri_models tri_models;

// A lone model is loaded now, and each of several on its first use. `notice` may be NULL. Call
// tri_models_destroy even after a failure; it accepts NULL.
tritium_status tri_models_create(const tri_model_source *sources, size_t count,
                                 void (*notice)(const char *message), tri_models **models,
                                 tritium_error *error);
void tri_models_destroy(tri_models *models);

size_t tri_models_count(const tri_models *models);
tri_model_listing tri_models_list(tri_models *models, size_t index);

// With one model any name will do; with several, an unknown one is a 404. NULL means the first.
bool tri_models_find(const tri_models *models, const char *name, size_t *index, tri_fault *fault);

// Waits while the model is loaded, if this is its first use.
bool tri_models_load(tri_models *models, size_t index, const tri_served_model **model,
                     tri_fault *fault);

// Fails once the file of a loaded model has changed. If a writer is waiting on a model's lease, it
// first moves that model into memory. For one thread only.
tritium_status tri_models_check_files(tri_models *models, tritium_error *error);
