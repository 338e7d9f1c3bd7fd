#include "convert/gguf/architecture.h"

#include <stdio.h>

#include "base/error.h"

// Export takes the first that fits.
static const tri_gguf_architecture ARCHITECTURES[] = {
    {.name = "bitnet-b1.58", .activation = TRI_RELU2, .sub_norms = true},
    {.name = "bitnet-25", .activation = TRI_RELU2, .sub_norms = true},
    {.name = "bitnet", .activation = TRI_SILU, .sub_norms = true, .plain_only = true},
    {.name = "llama", .activation = TRI_SILU, .neighbour_pairs = true},
};

static const char *const TENSOR_NAMES[TRI_ROLES] = {
    [TRI_ROLE_EMBEDDING] = "token_embd",
    [TRI_ROLE_ATTENTION_NORM] = "attn_norm",
    [TRI_ROLE_Q] = "attn_q",
    [TRI_ROLE_K] = "attn_k",
    [TRI_ROLE_V] = "attn_v",
    [TRI_ROLE_ATTENTION_SUB_NORM] = "attn_sub_norm",
    [TRI_ROLE_O] = "attn_output",
    [TRI_ROLE_MLP_NORM] = "ffn_norm",
    [TRI_ROLE_GATE] = "ffn_gate",
    [TRI_ROLE_UP] = "ffn_up",
    [TRI_ROLE_MLP_SUB_NORM] = "ffn_sub_norm",
    [TRI_ROLE_DOWN] = "ffn_down",
    [TRI_ROLE_FINAL_NORM] = "output_norm",
    [TRI_ROLE_HEAD] = "output",
};

tritium_status tri_gguf_architecture_of(const tri_gguf *file, const tri_gguf_architecture **found,
                                        tritium_error *error) {
    tri_span name = {0};
    TRI_TRY(tri_gguf_get_text(file, "general.architecture", &name, error));
    if (!name.data) return TRI_FAIL(error, TRITIUM_BAD_FILE, "general.architecture is missing");
    for (size_t i = 0; i < TRI_COUNT(ARCHITECTURES); i++) {
        *found = &ARCHITECTURES[i];
        if (tri_span_is(name, ARCHITECTURES[i].name)) return TRITIUM_OK;
    }
    return TRI_FAIL(error, TRITIUM_UNSUPPORTED,
                    "the architecture \"%.*s\" is not supported; bitnet-b1.58, bitnet-25, bitnet "
                    "and llama are",
                    TRI_SPAN_SHOWN(name));
}

// What a model has that its architecture cannot express, or NULL.
static const char *obstacle(const tri_config *config, const tri_gguf_architecture *architecture) {
    if (!architecture) return "a squared ReLU without sub-norms";
    if (config->own_norms) return "a norm inside each projection";
    if (!architecture->plain_only) return NULL;
    if (!config->tied_head) return "SiLU and sub-norms with an untied head";
    if (config->rope.scaling == TRI_ROPE_LLAMA3) return "SiLU and sub-norms with llama3 scaling";
    if (config->heads * config->head_dim != config->hidden)
        return "SiLU and sub-norms with heads that do not add up to the hidden size";
    return NULL;
}

tritium_status tri_gguf_architecture_for(const tri_config *config,
                                         const tri_gguf_architecture **found,
                                         tritium_error *error) {
    const bool sub_norms = config->traits->attention_sub_norm != NULL;
    *found = NULL;
    for (size_t i = 0; i < TRI_COUNT(ARCHITECTURES) && !*found; i++)
        if (ARCHITECTURES[i].activation == config->activation &&
            ARCHITECTURES[i].sub_norms == sub_norms)
            *found = &ARCHITECTURES[i];
    const char *feature = obstacle(config, *found);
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

tri_gguf_name tri_gguf_tensor_name(tri_role role, size_t layer, const char *suffix) {
    tri_gguf_name name;
    if (role == TRI_ROLE_EMBEDDING || role >= TRI_ROLE_FINAL_NORM)
        snprintf(name.text, sizeof name.text, "%s.%s", TENSOR_NAMES[role], suffix);
    else
        snprintf(name.text, sizeof name.text, "blk.%zu.%s.%s", layer, TENSOR_NAMES[role], suffix);
    return name;
}
