#include "model/family.h"

#include <stdio.h>

#include "base/error.h"
#include "base/memory.h"

static const tri_family FAMILIES[] = {
    {.name = "bitnet",
     .architecture = "BitNetForCausalLM",
     .model_type = "bitnet",
     .activation = TRI_RELU2,
     .rope_theta = 500000,
     .norm_eps = 1e-5,
     .attention_sub_norm = "self_attn.attn_sub_norm",
     .mlp_sub_norm = "mlp.ffn_sub_norm"},
    {.name = "1bitllm",
     .architecture = "BitnetForCausalLM",
     .model_type = "llama",
     .marker = "weight_bits",
     .activation = TRI_SILU,
     .rope_theta = 10000,
     .norm_eps = 1e-6,
     .attention_sub_norm = "self_attn.inner_attn_ln",
     .mlp_sub_norm = "mlp.ffn_layernorm",
     .always_master = true},
    {.name = "llama",
     .architecture = "LlamaForCausalLM",
     .model_type = "llama",
     .activation = TRI_SILU,
     .rope_theta = 10000,
     .norm_eps = 1e-6},
};

const tri_family *tri_family_at(size_t index) {
    return index < TRI_COUNT(FAMILIES) ? &FAMILIES[index] : NULL;
}

// A module of the network: a gain when it has no rows. It is absent when it has no name.
typedef struct module {
    const char *name;
    size_t rows, cols;
} module;

static module module_of(const tri_config *config, tri_role role) {
    const size_t hidden = config->hidden, ffn = config->ffn;
    const size_t queries = config->heads * config->head_dim;
    const size_t keys = config->kv_heads * config->head_dim;
    const module modules[TRI_ROLES] = {
        [TRI_ROLE_EMBEDDING] = {"model.embed_tokens", config->vocab, hidden},
        [TRI_ROLE_ATTENTION_NORM] = {"input_layernorm", 0, hidden},
        [TRI_ROLE_Q] = {"self_attn.q_proj", queries, hidden},
        [TRI_ROLE_K] = {"self_attn.k_proj", keys, hidden},
        [TRI_ROLE_V] = {"self_attn.v_proj", keys, hidden},
        [TRI_ROLE_ATTENTION_SUB_NORM] = {config->traits->attention_sub_norm, 0, queries},
        [TRI_ROLE_O] = {"self_attn.o_proj", hidden, queries},
        [TRI_ROLE_MLP_NORM] = {"post_attention_layernorm", 0, hidden},
        [TRI_ROLE_GATE] = {"mlp.gate_proj", ffn, hidden},
        [TRI_ROLE_UP] = {"mlp.up_proj", ffn, hidden},
        [TRI_ROLE_MLP_SUB_NORM] = {config->traits->mlp_sub_norm, 0, ffn},
        [TRI_ROLE_DOWN] = {"mlp.down_proj", hidden, ffn},
        [TRI_ROLE_FINAL_NORM] = {"model.norm", 0, hidden},
        [TRI_ROLE_HEAD] = {config->tied_head ? NULL : "lm_head", config->vocab, hidden},
    };
    return modules[role];
}

static bool is_in_layer(tri_role role) {
    return role > TRI_ROLE_EMBEDDING && role < TRI_ROLE_FINAL_NORM;
}

static tri_slot make_slot(module part, tri_role role, size_t layer, bool own_norm) {
    const bool matrix = part.rows && !own_norm;
    tri_slot slot = {.role = role,
                     .layer = layer,
                     .own_norm = own_norm,
                     .ternary = matrix && is_in_layer(role),
                     .shape = matrix ? tri_matrix_shape(part.rows, part.cols)
                                     : tri_vector_shape(part.cols)};
    if (is_in_layer(role))
        snprintf(slot.name, sizeof slot.name, "model.layers.%zu.%s%s.weight", layer, part.name,
                 own_norm ? ".rms_norm" : "");
    else
        snprintf(slot.name, sizeof slot.name, "%s.weight", part.name);
    return slot;
}

// Writes the role's slots at `next`, and returns their end.
static tri_slot *add_role(const tri_config *config, tri_role role, size_t layer, tri_slot *next) {
    const module part = module_of(config, role);
    if (!part.name) return next;
    if (config->own_norms && part.rows && is_in_layer(role))
        *next++ = make_slot(part, role, layer, true);
    *next++ = make_slot(part, role, layer, false);
    return next;
}

tritium_status tri_slots_list(const tri_config *config, tri_slot **slots, size_t *count,
                              tritium_error *error) {
    *count = 0;
    *slots = tri_alloc(config->layers * 2 * TRI_ROLES, sizeof **slots);
    if (!*slots) return TRI_NO_MEMORY(error, "the list of tensors");
    tri_slot *next = add_role(config, TRI_ROLE_EMBEDDING, 0, *slots);
    for (size_t layer = 0; layer < config->layers; layer++)
        for (tri_role role = TRI_ROLE_ATTENTION_NORM; is_in_layer(role); role++)
            next = add_role(config, role, layer, next);
    next = add_role(config, TRI_ROLE_FINAL_NORM, 0, next);
    next = add_role(config, TRI_ROLE_HEAD, 0, next);
    *count = (size_t)(next - *slots);
    return TRITIUM_OK;
}

tritium_status tri_slot_admit(const tri_slot *slot, const tri_tensor *tensor,
                              tritium_error *error) {
    if (!tensor)
        return TRI_FAIL(error, TRITIUM_BAD_FILE,
                        "the config calls for the tensor %s, which is missing; check that the "
                        "config and the weights belong together",
                        slot->name);
    if (slot->ternary ? tensor->dtype != TRI_DTYPE_TERNARY : !tri_dtype_is_float(tensor->dtype))
        return TRI_FAIL(error, TRITIUM_UNSUPPORTED, "%s is %s, and must be %s", slot->name,
                        tri_dtype_name(tensor->dtype),
                        slot->ternary ? "ternary" : "F32, BF16 or F16");
    if (!tri_shape_equal(&tensor->shape, &slot->shape))
        return TRI_FAIL(error, TRITIUM_BAD_FILE,
                        "%s is %s, but the config calls for %s; check that the config and the "
                        "weights belong together",
                        slot->name, tri_shape_describe(&tensor->shape).text,
                        tri_shape_describe(&slot->shape).text);
    return TRITIUM_OK;
}

tritium_status tri_slot_refuse(const tri_config *config, const char *name, tritium_error *error) {
    const char *last = strrchr(name, '.');
    if (last && strcmp(last, ".bias") == 0)
        return TRI_FAIL(error, TRITIUM_UNSUPPORTED, "%s is a bias, and biases are not supported",
                        name);
    return TRI_FAIL(error, TRITIUM_UNSUPPORTED,
                    "the tensor %s has no place in the %zu-layer %s model that the config "
                    "describes, and leaving it out could change the output; check that the config "
                    "and the weights belong together",
                    name, config->layers, config->family);
}

tritium_status tri_slot_refuse_head(tritium_error *error) {
    return TRI_FAIL(error, TRITIUM_BAD_FILE,
                    "the config ties the head to the embedding, but " TRI_HEAD_NAME
                    " differs from it; set tie_word_embeddings to false if the head is its own");
}
