// The families of models, as data, and the tensors that a config calls for.
#pragma once

#include "format/tensor.h"
#include "model/config.h"

typedef struct tri_family {
    const char *name;         // "bitnet", "1bitllm" or "llama"
    const char *architecture; // the class in config.json
    const char *model_type;
    const char *marker; // a key that tells it from another family of the same model_type, or NULL
    // What a config that is silent means.
    tri_activation activation;
    double rope_theta, norm_eps;
    // Under a layer's prefix; NULL when the family has none.
    const char *attention_sub_norm, *mlp_sub_norm;
    bool always_master; // its checkpoints hold master weights, and have no quantization_config
} tri_family;

// NULL past the last.
const tri_family *tri_family_at(size_t index);

// In the order in which the forward pass reads them.
typedef enum tri_role {
    TRI_ROLE_EMBEDDING,
    TRI_ROLE_ATTENTION_NORM,
    TRI_ROLE_Q,
    TRI_ROLE_K,
    TRI_ROLE_V,
    TRI_ROLE_ATTENTION_SUB_NORM,
    TRI_ROLE_O,
    TRI_ROLE_MLP_NORM,
    TRI_ROLE_GATE,
    TRI_ROLE_UP,
    TRI_ROLE_MLP_SUB_NORM,
    TRI_ROLE_DOWN,
    TRI_ROLE_FINAL_NORM,
    TRI_ROLE_HEAD,
    TRI_ROLES
} tri_role;

// The place of one tensor in a model.
typedef struct tri_slot {
    char name[96]; // the Hugging Face one
    tri_role role;
    size_t layer;
    bool own_norm; // the gain in front of projection `role`, not its matrix
    bool ternary;
    tri_shape shape;
} tri_slot;

// Every tensor of the model, in the order of the forward pass. Release `*slots` with free.
tritium_status tri_slots_list(const tri_config *config, tri_slot **slots, size_t *count,
                              tritium_error *error);

// Whether `tensor`, which may be NULL, has the type and shape that the slot needs.
tritium_status tri_slot_admit(const tri_slot *slot, const tri_tensor *tensor, tritium_error *error);

// The place of a head that is not tied, which the copy of a tied one takes too.
#define TRI_HEAD_NAME "lm_head.weight"

// The refusal of a tensor that fits no slot.
tritium_status tri_slot_refuse(const tri_config *config, const char *name, tritium_error *error);

// The refusal of a tied head's copy that is no copy.
tritium_status tri_slot_refuse_head(tritium_error *error);
