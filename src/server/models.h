// The models of a server, by name. Any thread may ask.
#pragma once

#include "generate/options.h"
#include "server/fault.h"

// A loaded model. It lasts, unchanged, as long as the server.
typedef struct tri_served_model {
    const char *name;
    size_t index; // among the server's
    const tritium_model *weights;
    const tritium_tokenizer *tokenizer;
    const tritium_chat_options *template; // NULL for the model's own
    const char *think;                    // for requests that do not say; may be NULL
    bool reasons;                         // its vocabulary has the tags
    uint32_t vocab_size;
    uint32_t context_length;
    tri_reply_defaults defaults;
    bool seeded; // a request that has no seed takes the default's rather than a fresh one
} tri_served_model;

// What is known of a model without loading it.
typedef struct tri_model_listing {
    const char *name;
    uint64_t file_bytes;
    uint32_t context_length;
    const tri_served_model *loaded; // NULL until its first use
} tri_model_listing;

typedef struct tri_models {
    tri_served_model only;
} tri_models;

size_t tri_models_count(const tri_models *models);
tri_model_listing tri_models_list(tri_models *models, size_t index);

// With one model any name will do; with several, an unknown one is a 404. NULL means the first.
bool tri_models_find(const tri_models *models, const char *name, size_t *index, tri_fault *fault);

// Waits while the model is loaded, if this is its first use.
bool tri_models_load(tri_models *models, size_t index, const tri_served_model **model,
                     tri_fault *fault);
