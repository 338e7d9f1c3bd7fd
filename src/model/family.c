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
     .rotary_share = 1,
     .attention_interval = 1,
     .attention_sub_norm = "self_attn.attn_sub_norm",
     .mlp_sub_norm = "mlp.ffn_sub_norm"},
    {.name = "1bitllm",
     .architecture = "BitnetForCausalLM",
     .model_type = "llama",
     .marker = "weight_bits",
     .activation = TRI_SILU,
     .rope_theta = 10000,
     .norm_eps = 1e-6,
     .rotary_share = 1,
     .attention_interval = 1,
     .attention_sub_norm = "self_attn.inner_attn_ln",
     .mlp_sub_norm = "mlp.ffn_layernorm",
     .always_master = true},
    {.name = "llama",
     .architecture = "LlamaForCausalLM",
     .model_type = "llama",
     .activation = TRI_SILU,
     .rope_theta = 10000,
     .norm_eps = 1e-6,
     .rotary_share = 1,
     .attention_interval = 1},
    {.name = "qwen3",
     .architecture = "Qwen3ForCausalLM",
     .base_architecture = "Qwen3Model",
     .model_type = "qwen3",
     .activation = TRI_SILU,
     .rope_theta = 10000,
     .norm_eps = 1e-6,
     .head_dim = 128,
     .rotary_share = 1,
     .attention_interval = 1,
     .head_norms = true},
    {.name = "qwen35",
     .architecture = "Qwen3_5ForCausalLM",
     .model_type = "qwen3_5_text",
     .activation = TRI_SILU,
     .rope_theta = 10000,
     .norm_eps = 1e-6,
     .head_dim = 256,
     .rotary_share = 0.25,
     .attention_interval = 4,
     .head_norms = true,
     .gated_attention = true},
};

const tri_family *tri_family_at(size_t index) {
    return index < TRI_COUNT(FAMILIES) ? &FAMILIES[index] : NULL;
}

// A tensor of the network: a vector when it has no rows. It is absent when it has no name.
typedef struct part {
    const char *name;
    size_t rows, cols;
    tri_form form;
    bool bare; // its name does not end in .weight
} part;

static part vector(const char *name, size_t length) {
    return (part){.name = name, .cols = length};
}

static part matrix(const char *name, size_t rows, size_t cols, tri_form form) {
    return (part){.name = name, .rows = rows, .cols = cols, .form = form};
}

static part projection(const char *name, size_t rows, size_t cols) {
    return matrix(name, rows, cols, TRI_FORM_TERNARY);
}

static part bare(const char *name, size_t rows, size_t cols) {
    return (part){name, rows, cols, rows ? TRI_FORM_F32 : TRI_FORM_FLOATS, true};
}

static part only_if(bool present, part tensor) {
    return present ? tensor : (part){0};
}

static part part_of(const tri_config *config, tri_role role) {
    const tri_family *family = config->traits;
    const tri_delta_config *delta = &config->delta;
    const size_t hidden = config->hidden, ffn = config->ffn, vocab = config->vocab;
    const size_t queries = config->heads * config->head_dim;
    const size_t keys = config->kv_heads * config->head_dim;
    const size_t channels = tri_delta_channels(delta), heads = delta->value_heads;
    const size_t values = heads * delta->value_dim;
    const bool rotated = config->hadamard_block > 0;
    switch (role) {
    case TRI_ROLE_EMBEDDING: return matrix("model.embed_tokens", vocab, hidden, TRI_FORM_ANY);
    case TRI_ROLE_ATTENTION_NORM: return vector("input_layernorm", hidden);
    case TRI_ROLE_Q:
        return projection("self_attn.q_proj", queries << family->gated_attention, hidden);
    case TRI_ROLE_K: return projection("self_attn.k_proj", keys, hidden);
    case TRI_ROLE_V: return projection("self_attn.v_proj", keys, hidden);
    case TRI_ROLE_Q_NORM:
        return only_if(family->head_norms, vector("self_attn.q_norm", config->head_dim));
    case TRI_ROLE_K_NORM:
        return only_if(family->head_norms, vector("self_attn.k_norm", config->head_dim));
    case TRI_ROLE_ATTENTION_SUB_NORM: return vector(family->attention_sub_norm, queries);
    case TRI_ROLE_O: return projection("self_attn.o_proj", hidden, queries);
    case TRI_ROLE_DELTA_QKV: return projection("linear_attn.in_proj_qkv", channels, hidden);
    case TRI_ROLE_DELTA_GATE: return projection("linear_attn.in_proj_z", values, hidden);
    case TRI_ROLE_DELTA_ALPHA: return matrix("linear_attn.in_proj_a", heads, hidden, TRI_FORM_ANY);
    case TRI_ROLE_DELTA_BETA: return matrix("linear_attn.in_proj_b", heads, hidden, TRI_FORM_ANY);
    case TRI_ROLE_DELTA_TAPS: return bare("linear_attn.taps", delta->taps, channels);
    case TRI_ROLE_DELTA_A: return bare("linear_attn.A", 0, heads);
    case TRI_ROLE_DELTA_DT_BIAS: return bare("linear_attn.dt_bias", 0, heads);
    case TRI_ROLE_DELTA_NORM: return vector("linear_attn.norm", delta->value_dim);
    case TRI_ROLE_DELTA_OUT: return projection("linear_attn.out_proj", hidden, values);
    case TRI_ROLE_MLP_NORM: return vector("post_attention_layernorm", hidden);
    case TRI_ROLE_GATE: return projection("mlp.gate_proj", ffn, hidden);
    case TRI_ROLE_UP: return projection("mlp.up_proj", ffn, hidden);
    case TRI_ROLE_MLP_SUB_NORM: return vector(family->mlp_sub_norm, ffn);
    case TRI_ROLE_DOWN: return projection("mlp.down_proj", hidden, ffn);
    case TRI_ROLE_FINAL_NORM: return vector("model.norm", hidden);
    case TRI_ROLE_HEAD:
        return only_if(!config->tied_head, matrix("lm_head", vocab, hidden, TRI_FORM_ANY));
    case TRI_ROLE_HIDDEN_SIGNS: return only_if(rotated, bare("hadamard.hidden_signs", 0, hidden));
    case TRI_ROLE_ATTENTION_SIGNS:
        return only_if(rotated, bare("hadamard.attention_signs", 0, queries));
    case TRI_ROLE_DELTA_SIGNS:
        return only_if(rotated && values, bare("hadamard.delta_signs", 0, values));
    case TRI_ROLE_FFN_SIGNS: return only_if(rotated, bare("hadamard.ffn_signs", 0, ffn));
    case TRI_ROLES: break;
    }
    return (part){0};
}

static bool is_in_layer(tri_role role) {
    return role > TRI_ROLE_EMBEDDING && role < TRI_ROLE_FINAL_NORM;
}

static bool suits_mixer(tri_role role, tri_mixer mixer) {
    if (role >= TRI_ROLE_Q && role <= TRI_ROLE_O) return mixer == TRI_ATTENTION;
    if (role >= TRI_ROLE_DELTA_QKV && role <= TRI_ROLE_DELTA_OUT) return mixer == TRI_DELTA_NET;
    return true;
}

static tri_slot make_slot(part tensor, tri_role role, size_t layer, bool own_norm) {
    tri_slot slot = {.role = role,
                     .layer = layer,
                     .own_norm = own_norm,
                     .form = own_norm ? TRI_FORM_FLOATS : tensor.form,
                     .shape = tensor.rows && !own_norm ? tri_matrix_shape(tensor.rows, tensor.cols)
                                                       : tri_vector_shape(tensor.cols)};
    const char *ending = own_norm ? ".rms_norm.weight" : tensor.bare ? "" : ".weight";
    if (is_in_layer(role))
        snprintf(slot.name, sizeof slot.name, "model.layers.%zu.%s%s", layer, tensor.name, ending);
    else
        snprintf(slot.name, sizeof slot.name, "%s%s", tensor.name, ending);
    return slot;
}

// Writes the role's slots at `next`, and returns their end.
static tri_slot *add_role(const tri_config *config, tri_role role, size_t layer, tri_slot *next) {
    const part tensor = part_of(config, role);
    if (!tensor.name || !suits_mixer(role, config->mixers[layer])) return next;
    if (config->own_norms && tensor.form == TRI_FORM_TERNARY)
        *next++ = make_slot(tensor, role, layer, true);
    *next++ = make_slot(tensor, role, layer, false);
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
    for (tri_role role = TRI_ROLE_FINAL_NORM; role < TRI_ROLES; role++)
        next = add_role(config, role, 0, next);
    *count = (size_t)(next - *slots);
    return TRITIUM_OK;
}

static bool has_form(tri_dtype dtype, tri_form form) {
    switch (form) {
    case TRI_FORM_FLOATS: return tri_dtype_is_float(dtype);
    case TRI_FORM_F32: return dtype == TRI_DTYPE_F32;
    case TRI_FORM_TERNARY: return dtype == TRI_DTYPE_TERNARY;
    case TRI_FORM_ANY: return dtype != TRI_DTYPE_BYTES;
    }
    return false;
}

tritium_status tri_slot_check(const tri_slot *slot, const tri_tensor *tensor,
                              tritium_error *error) {
    static const char *const FORMS[] = {[TRI_FORM_FLOATS] = "F32, BF16 or F16",
                                        [TRI_FORM_F32] = "F32",
                                        [TRI_FORM_TERNARY] = "ternary",
                                        [TRI_FORM_ANY] = "F32, BF16, F16 or ternary"};
    if (!tensor)
        return TRI_FAIL(error, TRITIUM_BAD_FILE,
                        "the config calls for the tensor %s, which is missing; check that the "
                        "config and the weights belong together",
                        slot->name);
    if (!has_form(tensor->dtype, slot->form))
        return TRI_FAIL(error, TRITIUM_UNSUPPORTED, "%s is %s, and must be %s", slot->name,
                        tri_dtype_name(tensor->dtype), FORMS[slot->form]);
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
