// The shape of a model, read from its config.json.
#pragma once

#include "tritium.h"

typedef enum tri_activation { TRI_RELU2, TRI_SILU } tri_activation;

typedef enum tri_rope_scaling { TRI_ROPE_PLAIN, TRI_ROPE_LINEAR, TRI_ROPE_LLAMA3 } tri_rope_scaling;

typedef struct tri_rope_config {
    double theta;
    tri_rope_scaling scaling;
    double factor;
    double low_freq_factor, high_freq_factor, original_context; // TRI_ROPE_LLAMA3 only
} tri_rope_config;

enum {
    TRI_MAX_HEAD_DIM = 512,
    TRI_MAX_LAYERS = 1024,
    TRI_MAX_VOCAB = 1 << 22,
    TRI_MAX_CONTEXT = 1 << 24
};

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

    const struct tri_family *traits;
    bool own_norms; // each projection normalises its input once more
    float own_norm_eps;
} tri_config;

// Refuses, by name, whatever the forward pass would not compute as the config asks.
tritium_status tri_config_parse(const char *json, size_t size, tri_config *config,
                                tritium_error *error);
