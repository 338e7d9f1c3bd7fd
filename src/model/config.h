// The shape of a model, read from its config.json.
#pragma once

#include "backend/backend.h"

typedef enum tri_rope_scaling {
    TRI_ROPE_PLAIN,
    TRI_ROPE_LINEAR,
    TRI_ROPE_LLAMA3,
    TRI_ROPE_YARN
} tri_rope_scaling;

typedef struct tri_rope_config {
    size_t dim; // how many of a head's first values are rotated; even
    double theta;
    tri_rope_scaling scaling;
    double factor;
    double original_context;                  // Llama 3 and YaRN
    double low_freq_factor, high_freq_factor; // Llama 3
    double beta_fast, beta_slow; // YaRN: the rotations at which its ramp begins and ends
    bool truncate;               // YaRN: the ramp's ends are whole numbers
    double attention_factor;     // YaRN: multiplies cosine and sine
} tri_rope_config;

// A layer's token mixer, which comes before its MLP.
typedef enum tri_mixer { TRI_ATTENTION, TRI_DELTA_NET } tri_mixer;

enum { TRI_MAX_LAYERS = 1024, TRI_MAX_VOCAB = 1 << 22, TRI_MAX_CONTEXT = 1 << 24 };

// The member of config.json in which a conversion describes an embedding model.
#define TRI_EMBEDDING_KEY "tritium_embedding"

typedef struct tri_config {
    const char *family;
    size_t vocab, hidden, ffn, layers;
    size_t heads, kv_heads; // heads is a multiple of kv_heads
    size_t head_dim;        // even, and at most TRI_MAX_HEAD_DIM
    size_t context;
    tri_activation activation;
    tri_rope_config rope;
    float norm_eps; // positive
    bool tied_head;
    bool gated_attention;           // q's projection also gives a gate for the result
    uint8_t mixers[TRI_MAX_LAYERS]; // a tri_mixer for each layer
    tri_delta_config delta;
    size_t hadamard_block; // every ternary matrix takes a rotated input; 0 when none does

    const struct tri_family *traits;
    bool own_norms; // each projection normalises its input once more
    float own_norm_eps;

    bool embeds;             // it gives vectors, not text
    tritium_token end_token; // ends each text; its hidden state is the vector
} tri_config;

size_t tri_layers_with(const tri_config *config, tri_mixer mixer);

// Refuses, by name, whatever the forward pass would not compute as the config asks.
tritium_status tri_config_parse(const char *json, size_t size, tri_config *config,
                                tritium_error *error);
