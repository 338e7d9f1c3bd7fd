#include "convert/gguf/architecture.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/elementary.h"
#include "base/error.h"
#include "base/string.h"

// Export takes the first that fits.
static const tri_gguf_architecture ARCHITECTURES[] = {
    {.name = "bitnet-b1.58", .activation = TRI_RELU2, .sub_norms = true, .bitnet_cpp_only = true},
    {.name = "bitnet-25", .activation = TRI_RELU2, .sub_norms = true, .bitnet_cpp_only = true},
    {.name = "bitnet", .activation = TRI_SILU, .sub_norms = true, .fixed_layout = true},
    {.name = "llama", .activation = TRI_SILU, .neighbour_pairs = true},
    {.name = "qwen3", .activation = TRI_SILU, .head_norms = true, .float_activations = true},
    {.name = "qwen35",
     .activation = TRI_SILU,
     .head_norms = true,
     .delta_net = true,
     .float_activations = true},
};

static const char *const TENSOR_NAMES[TRI_ROLES] = {
    [TRI_ROLE_EMBEDDING] = "token_embd",
    [TRI_ROLE_ATTENTION_NORM] = "attn_norm",
    [TRI_ROLE_Q] = "attn_q",
    [TRI_ROLE_K] = "attn_k",
    [TRI_ROLE_V] = "attn_v",
    [TRI_ROLE_Q_NORM] = "attn_q_norm",
    [TRI_ROLE_K_NORM] = "attn_k_norm",
    [TRI_ROLE_ATTENTION_SUB_NORM] = "attn_sub_norm",
    [TRI_ROLE_O] = "attn_output",
    [TRI_ROLE_DELTA_QKV] = "attn_qkv",
    [TRI_ROLE_DELTA_GATE] = "attn_gate",
    [TRI_ROLE_DELTA_ALPHA] = "ssm_alpha",
    [TRI_ROLE_DELTA_BETA] = "ssm_beta",
    [TRI_ROLE_DELTA_TAPS] = "ssm_conv1d",
    [TRI_ROLE_DELTA_A] = "ssm_a",
    [TRI_ROLE_DELTA_DT_BIAS] = "ssm_dt",
    [TRI_ROLE_DELTA_NORM] = "ssm_norm",
    [TRI_ROLE_DELTA_OUT] = "ssm_out",
    [TRI_ROLE_MLP_NORM] = "ffn_norm",
    [TRI_ROLE_GATE] = "ffn_gate",
    [TRI_ROLE_UP] = "ffn_up",
    [TRI_ROLE_MLP_SUB_NORM] = "ffn_sub_norm",
    [TRI_ROLE_DOWN] = "ffn_down",
    [TRI_ROLE_FINAL_NORM] = "output_norm",
    [TRI_ROLE_HEAD] = "output",
};

static bool has_experts(const tri_gguf *file) {
    for (size_t i = 0; i < file->tensor_count; i++)
        if (strstr(file->tensors[i].name, "_exps.")) return true;
    return false;
}

static tritium_status refuse_architecture(const tri_gguf *file, tri_span name,
                                          tritium_error *error) {
    if (tri_span_is(name, "clip"))
        return TRI_FAIL(error, TRITIUM_UNSUPPORTED,
                        "it is an image encoder (mmproj), and images are not supported; name the "
                        "language model's GGUF file");
    if (tri_span_contains(name, "moe") || has_experts(file))
        return TRI_FAIL(error, TRITIUM_UNSUPPORTED,
                        "this \"%.*s\" model is a mixture of experts, and only dense models are "
                        "supported",
                        TRI_SPAN_SHOWN(name));
    return TRI_FAIL(error, TRITIUM_UNSUPPORTED,
                    "the architecture \"%.*s\" is not supported; bitnet-b1.58, bitnet-25, bitnet, "
                    "llama, qwen3 and qwen35 are",
                    TRI_SPAN_SHOWN(name));
}

tritium_status tri_gguf_architecture_of(const tri_gguf *file, const tri_gguf_architecture **found,
                                        tritium_error *error) {
    tri_span name = {0};
    TRI_TRY(tri_gguf_get_text(file, "general.architecture", &name, error));
    if (!name.data) return TRI_FAIL(error, TRITIUM_BAD_FILE, "general.architecture is missing");
    for (size_t i = 0; i < TRI_COUNT(ARCHITECTURES); i++) {
        *found = &ARCHITECTURES[i];
        if (tri_span_is(name, ARCHITECTURES[i].name) && !has_experts(file)) return TRITIUM_OK;
    }
    return refuse_architecture(file, name, error);
}

bool tri_gguf_is_embedding_model(const tri_gguf *file, const tri_gguf_architecture *architecture) {
    return strcmp(architecture->name, "qwen3") == 0 &&
           tri_gguf_find_tensor(file, "blk.0.attn_q_norm_in.weight");
}

bool tri_gguf_matches_family(const tri_gguf_architecture *architecture, const tri_family *family) {
    return architecture->sub_norms == (family->attention_sub_norm != NULL) &&
           architecture->head_norms == family->head_norms &&
           architecture->delta_net == family->gated_attention;
}

static bool is_usual_yarn(const tri_rope_config *rope) {
    return rope->beta_fast == TRI_GGUF_YARN_BETA_FAST &&
           rope->beta_slow == TRI_GGUF_YARN_BETA_SLOW && rope->truncate &&
           rope->original_context == floor(rope->original_context) &&
           fabs(rope->attention_factor - (0.1 * tri_log(rope->factor) + 1)) < 1e-7;
}

// What a model has that its architecture cannot express, or NULL.
static const char *inexpressible_feature(const tri_config *config,
                                         const tri_gguf_architecture *architecture) {
    if (!architecture) return "a squared ReLU without sub-norms";
    if (config->own_norms) return "a norm inside each projection";
    if (config->rope.scaling == TRI_ROPE_YARN && !is_usual_yarn(&config->rope))
        return "YaRN with a ramp or an attention factor of its own";
    if (architecture->head_norms && config->rope.scaling == TRI_ROPE_LLAMA3)
        return "q and k norms with llama3 scaling";
    const tri_delta_config *delta = &config->delta;
    if (architecture->delta_net && delta->value_heads == 0)
        return "gated attention without DeltaNet";
    if (delta->key_dim != delta->value_dim || delta->value_dim % TRI_BEAT_COLS)
        return "DeltaNet heads of two sizes, or of a size that is no multiple of 64";
    if (!architecture->fixed_layout) return NULL;
    if (!config->tied_head) return "SiLU and sub-norms with an untied head";
    if (config->rope.scaling == TRI_ROPE_LLAMA3) return "SiLU and sub-norms with llama3 scaling";
    if (config->heads * config->head_dim != config->hidden)
        return "SiLU and sub-norms with heads that do not add up to the hidden size";
    return NULL;
}

tritium_status tri_gguf_architecture_for(const tri_config *config,
                                         const tri_gguf_architecture **found,
                                         tritium_error *error) {
    *found = NULL;
    for (size_t i = 0; i < TRI_COUNT(ARCHITECTURES) && !*found; i++)
        if (ARCHITECTURES[i].activation == config->activation &&
            tri_gguf_matches_family(&ARCHITECTURES[i], config->traits))
            *found = &ARCHITECTURES[i];
    const char *feature = inexpressible_feature(config, *found);
    if (!feature) return TRITIUM_OK;
    return TRI_FAIL(error, TRITIUM_UNSUPPORTED,
                    "no GGUF architecture has %s, so other programs would compute this model "
                    "wrongly; keep it as a .trit file",
                    feature);
}

tri_gguf_name tri_gguf_key(const tri_gguf_architecture *architecture, const char *key) {
    tri_gguf_name name;
    snprintf(name.text, sizeof name.text, "%s.%s", architecture->name, key);
    return name;
}

static tri_gguf_name name_in_place(const tri_slot *slot, const char *stem, const char *suffix) {
    tri_gguf_name name;
    if (slot->role == TRI_ROLE_EMBEDDING || slot->role >= TRI_ROLE_FINAL_NORM)
        snprintf(name.text, sizeof name.text, "%s%s", stem, suffix);
    else
        snprintf(name.text, sizeof name.text, "blk.%zu.%s%s", slot->layer, stem, suffix);
    return name;
}

tri_gguf_name tri_gguf_tensor_name(const tri_gguf_architecture *architecture,
                                   const tri_slot *slot) {
    const char *stem = TENSOR_NAMES[slot->role];
    if (slot->role == TRI_ROLE_MLP_NORM && architecture->delta_net) stem = "post_attention_norm";
    if (slot->own_norm) return name_in_place(slot, stem, "_norm_in.weight");
    if (slot->role == TRI_ROLE_DELTA_A) return name_in_place(slot, stem, "");
    return name_in_place(slot, stem, slot->role == TRI_ROLE_DELTA_DT_BIAS ? ".bias" : ".weight");
}

tri_gguf_name tri_gguf_scale_name(const tri_slot *slot) {
    return name_in_place(slot, TENSOR_NAMES[slot->role], ".scale");
}

size_t tri_gguf_layer_of(const char *name) {
    static const char BLOCK[] = "blk.";
    if (!tri_starts_with(name, BLOCK)) return SIZE_MAX;
    char *end;
    const size_t layer = strtoul(name + strlen(BLOCK), &end, 10);
    return *end == '.' ? layer : SIZE_MAX;
}

tritium_status tri_gguf_refuse_key(tri_span key, tritium_error *error) {
    return TRI_FAIL(error, TRITIUM_UNSUPPORTED,
                    "the setting %.*s is not supported, and ignoring it could change the model's "
                    "output",
                    TRI_SPAN_SHOWN(key));
}
