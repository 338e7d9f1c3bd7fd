// GGUF's architectures, and its names for keys and tensors.
#pragma once

#include "convert/gguf/container.h"
#include "model/family.h"

// YaRN's ramp: the only values that every GGUF reader supports.
#define TRI_GGUF_YARN_BETA_FAST 32.0
#define TRI_GGUF_YARN_BETA_SLOW 1.0

typedef struct tri_gguf_architecture {
    const char *name;
    tri_activation activation; // implied by the name: other readers have no key for it
    bool sub_norms;
    bool neighbour_pairs; // see convert/rotary_order.h
    bool fixed_layout;    // other readers assume a tied head, square q and o, and no rope_freqs
    bool head_norms, delta_net;
    bool bitnet_cpp_only;   // llama.cpp refuses it
    bool float_activations; // no model of it was trained with int8 ones
} tri_gguf_architecture;

// A file's architecture; and the architecture under which other readers compute a model as we do.
tritium_status tri_gguf_architecture_of(const tri_gguf *file, const tri_gguf_architecture **found,
                                        tritium_error *error);
tritium_status tri_gguf_architecture_for(const tri_config *config,
                                         const tri_gguf_architecture **found, tritium_error *error);

// Whether it is one of BitNet's embedding models: see convert/checkpoint.h.
bool tri_gguf_is_embedding_model(const tri_gguf *file, const tri_gguf_architecture *architecture);

// Whether the two have the same kinds of layer.
bool tri_gguf_matches_family(const tri_gguf_architecture *architecture, const tri_family *family);

typedef struct tri_gguf_name {
    char text[TRI_GGUF_MAX_NAME + 1];
} tri_gguf_name;

// Such as "llama.block_count".
tri_gguf_name tri_gguf_key(const tri_gguf_architecture *architecture, const char *key);

#define TRI_GGUF_EMBEDDING "token_embd.weight"
#define TRI_GGUF_HEAD "output.weight"

// GGUF stores the rotation's signs as keys, and everything else as tensors.
static inline bool tri_gguf_is_signs(tri_role role) {
    return role >= TRI_ROLE_HIDDEN_SIGNS;
}

// Such as "blk.3.attn_q.weight" and "blk.3.attn_q.scale".
tri_gguf_name tri_gguf_tensor_name(const tri_gguf_architecture *architecture, const tri_slot *slot);
tri_gguf_name tri_gguf_scale_name(const tri_slot *slot);

// The N of a name that begins "blk.N.", or else SIZE_MAX.
size_t tri_gguf_layer_of(const char *name);

// The refusal of a key that may change what the model computes.
tritium_status tri_gguf_refuse_key(tri_span key, tritium_error *error);
