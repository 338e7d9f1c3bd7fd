// The families of models, as data, and the tensors that a config calls for.
#pragma once

#include "format/tensor.h"
#include "model/config.h"

typedef struct tri_family {
    const char *name;              // "bitnet", "1bitllm", "llama", "qwen3" or "qwen35"
    const char *architecture;      // the class in config.json
    const char *base_architecture; // the class without a head, where one is published; or NULL
    const char *model_type;
    const char *marker; // a key that tells it from another family of the same model_type, or NULL
    // Defaults for what a config leaves out.
    double rope_theta, norm_eps;
    size_t head_dim;           // 0 for hidden / heads
    double rotary_share;       // of each head
    size_t attention_interval; // every nth layer has attention; the others are DeltaNet
    tri_activation activation;
    bool head_norms;      // q and k are normalised, head by head
    bool gated_attention; // q's projection also gives a gate for the result
    bool always_master;   // its checkpoints hold master weights, and have no quantization_config
    // Under a layer's prefix; NULL when the family has none.
    const char *attention_sub_norm, *mlp_sub_norm;
} tri_family;

// NULL past the last.
const tri_family *tri_family_at(size_t index);

// In the order in which the forward pass reads them.
typedef enum tri_role {
    TRI_ROLE_EMBEDDING,
    TRI_ROLE_ATTENTION_NORM, // before either kind of mixer
    TRI_ROLE_Q,
    TRI_ROLE_K,
    TRI_ROLE_V,
    TRI_ROLE_Q_NORM,
    TRI_ROLE_K_NORM,
    TRI_ROLE_ATTENTION_SUB_NORM,
    TRI_ROLE_O,
    TRI_ROLE_DELTA_QKV,
    TRI_ROLE_DELTA_GATE,
    TRI_ROLE_DELTA_ALPHA,
    TRI_ROLE_DELTA_BETA,
    TRI_ROLE_DELTA_TAPS, // [taps][channels], oldest first: transformers' conv1d, transposed
    TRI_ROLE_DELTA_A,    // -exp(A_log)
    TRI_ROLE_DELTA_DT_BIAS,
    TRI_ROLE_DELTA_NORM,
    TRI_ROLE_DELTA_OUT,
    TRI_ROLE_MLP_NORM,
    TRI_ROLE_GATE,
    TRI_ROLE_UP,
    TRI_ROLE_MLP_SUB_NORM,
    TRI_ROLE_DOWN,
    TRI_ROLE_FINAL_NORM,
    TRI_ROLE_HEAD,
    // The rotation's signs, for each kind of input.
    TRI_ROLE_HIDDEN_SIGNS,
    TRI_ROLE_ATTENTION_SIGNS,
    TRI_ROLE_DELTA_SIGNS,
    TRI_ROLE_FFN_SIGNS,
    TRI_ROLES
} tri_role;

typedef enum tri_form {
    TRI_FORM_FLOATS, // F32, BF16 or F16
    TRI_FORM_F32,
    TRI_FORM_TERNARY,
    TRI_FORM_ANY // floats or ternary
} tri_form;

// A slot is one tensor that the config calls for: its name, role, type and shape.
typedef struct tri_slot {
    char name[96]; // the Hugging Face one, where the values are the same
    tri_role role;
    size_t layer;
    bool own_norm; // the gain in front of projection `role`, not its matrix
    tri_form form;
    tri_shape shape;
} tri_slot;

// Every tensor of the model, in the order of the forward pass. Release `*slots` with free.
tritium_status tri_slots_list(const tri_config *config, tri_slot **slots, size_t *count,
                              tritium_error *error);

// Whether `tensor`, which may be NULL, has the type and shape that the slot needs.
tritium_status tri_slot_check(const tri_slot *slot, const tri_tensor *tensor, tritium_error *error);

// The name of an untied head. Some checkpoints store a copy of a tied head under it too.
#define TRI_HEAD_NAME "lm_head.weight"

// The error for a tensor that fits no slot.
tritium_status tri_slot_refuse(const tri_config *config, const char *name, tritium_error *error);

// The error for a tied head whose stored copy differs from the embedding.
tritium_status tri_slot_refuse_head(tritium_error *error);
