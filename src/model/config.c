#include "model/config.h"

#include <strings.h>

#include "base/error.h"
#include "model/config_fields.h"
#include "model/family.h"
#include "model/rope.h"

#define LEAST_EPS 1e-30

static bool equal(const char *a, const char *b) {
    return a && strcmp(a, b) == 0;
}

static bool has_a_marker(const json_t *root) {
    const tri_family *family;
    for (size_t i = 0; (family = tri_family_at(i)); i++)
        if (family->marker && tri_json_member(root, family->marker)) return true;
    return false;
}

static tritium_status read_family(const json_t *root, tri_config *config, tritium_error *error) {
    const char *architecture =
        json_string_value(json_array_get(tri_json_member(root, "architectures"), 0));
    const char *model_type = NULL;
    TRI_TRY(tri_field_string(root, "model_type", &model_type, error));
    if (!architecture && !model_type)
        return TRI_FAIL(error, TRITIUM_BAD_FILE, "it has neither architectures nor model_type");

    if (tri_json_member(root, "num_experts") || tri_json_member(root, "num_local_experts"))
        return TRI_FAIL(error, TRITIUM_UNSUPPORTED,
                        "%s is a mixture of experts, and only dense models are supported (see "
                        "docs/models.md)",
                        architecture ? architecture : model_type);

    const tri_family *family;
    for (size_t i = 0; (family = tri_family_at(i)); i++) {
        // Some copies of 2B4T have 1bitLLM's capitalisation, which bitnet.cpp's converter required.
        const bool fits = !architecture || (strcasecmp(architecture, family->architecture) == 0 &&
                                            !has_a_marker(root));
        const bool by_type = equal(model_type, family->model_type) &&
                             (family->marker ? !!tri_json_member(root, family->marker) : fits);
        if (by_type || equal(architecture, family->architecture)) break;
        if (family->base_architecture && equal(architecture, family->base_architecture)) break;
    }
    if (!family)
        return TRI_FAIL(error, TRITIUM_UNSUPPORTED,
                        "the architecture %s is not supported; ternary BitNet, 1bitLLM, Qwen3, "
                        "Qwen3.5 and Llama-shaped models are (see docs/models.md)",
                        architecture ? architecture : model_type);
    config->traits = family;
    config->family = family->name;
    config->activation = family->activation;
    config->gated_attention = family->gated_attention;
    config->rope.theta = family->rope_theta;
    config->norm_eps = (float)family->norm_eps;
    return TRITIUM_OK;
}

static tritium_status read_heads(const json_t *root, tri_config *config, tritium_error *error) {
    TRI_TRY(
        tri_field_required_count(root, "num_attention_heads", TRI_MAX_COLS, &config->heads, error));
    config->kv_heads = config->heads;
    TRI_TRY(
        tri_field_count(root, "num_key_value_heads", 1, TRI_MAX_COLS, &config->kv_heads, error));
    if (config->heads % config->kv_heads)
        return TRI_FAIL(error, TRITIUM_BAD_FILE,
                        "num_attention_heads (%zu) is not a multiple of num_key_value_heads (%zu)",
                        config->heads, config->kv_heads);
    config->head_dim =
        config->traits->head_dim ? config->traits->head_dim : config->hidden / config->heads;
    TRI_TRY(tri_field_count(root, "head_dim", 1, TRI_MAX_COLS, &config->head_dim, error));
    if (config->head_dim == 0 || config->head_dim % 2 || config->head_dim > TRI_MAX_HEAD_DIM)
        return TRI_FAIL(error, TRITIUM_UNSUPPORTED,
                        "the head size is %zu, and must be an even number from 2 to %d",
                        config->head_dim, TRI_MAX_HEAD_DIM);
    if (config->heads * config->head_dim > TRI_MAX_COLS)
        return TRI_FAIL(error, TRITIUM_UNSUPPORTED, "the heads are %zu wide, and the limit is %d",
                        config->heads * config->head_dim, TRI_MAX_COLS);
    return TRITIUM_OK;
}

static tritium_status read_sizes(const json_t *root, tri_config *config, tritium_error *error) {
    TRI_TRY(tri_field_required_count(root, "vocab_size", TRI_MAX_VOCAB, &config->vocab, error));
    TRI_TRY(tri_field_required_count(root, "hidden_size", TRI_MAX_COLS, &config->hidden, error));
    TRI_TRY(tri_field_required_count(root, "intermediate_size", TRI_MAX_COLS, &config->ffn, error));
    TRI_TRY(tri_field_required_count(root, "num_hidden_layers", TRI_MAX_LAYERS, &config->layers,
                                     error));
    config->context = 2048;
    TRI_TRY(tri_field_count(root, "max_position_embeddings", 1, TRI_MAX_CONTEXT, &config->context,
                            error));
    return read_heads(root, config, error);
}

static tritium_status read_activation(const json_t *root, tri_config *config,
                                      tritium_error *error) {
    const char *name = NULL;
    TRI_TRY(tri_field_string(root, "hidden_act", &name, error));
    if (equal(name, "relu2"))
        config->activation = TRI_RELU2;
    else if (equal(name, "silu") || equal(name, "swish"))
        config->activation = TRI_SILU;
    else if (name)
        return TRI_FAIL(error, TRITIUM_UNSUPPORTED,
                        "the activation %s is not supported; relu2 and silu are", name);
    return TRITIUM_OK;
}

static tritium_status read_layer_types(const json_t *root, tri_config *config,
                                       tritium_error *error) {
    const json_t *types = tri_json_member(root, "layer_types");
    size_t interval = config->traits->attention_interval;
    if (interval > 1)
        TRI_TRY(
            tri_field_count(root, "full_attention_interval", 1, TRI_MAX_LAYERS, &interval, error));
    if (types && json_array_size(types) != config->layers)
        return TRI_FAIL(error, TRITIUM_BAD_FILE, "layer_types must name each of the %zu layers",
                        config->layers);
    for (size_t i = 0; i < config->layers; i++) {
        const char *type = json_string_value(json_array_get(types, i));
        const bool attends = types ? equal(type, "full_attention") : (i + 1) % interval == 0;
        config->mixers[i] = attends ? TRI_ATTENTION : TRI_DELTA_NET;
        if (types && !attends &&
            !(equal(type, "linear_attention") && config->traits->attention_interval > 1))
            return TRI_FAIL(error, TRITIUM_UNSUPPORTED,
                            "layer %zu is of the type %s, which is not supported in a %s model", i,
                            type ? type : "(none)", config->family);
    }
    return TRITIUM_OK;
}

static tritium_status read_delta_net(const json_t *root, tri_delta_config *delta,
                                     tritium_error *error) {
    *delta = (tri_delta_config){
        .key_heads = 16, .value_heads = 32, .key_dim = 128, .value_dim = 128, .taps = 4};
    TRI_TRY(tri_field_count(root, "linear_num_key_heads", 1, 512, &delta->key_heads, error));
    TRI_TRY(tri_field_count(root, "linear_num_value_heads", 1, 512, &delta->value_heads, error));
    TRI_TRY(tri_field_count(root, "linear_key_head_dim", 1, TRI_DELTA_MAX_KEY_DIM, &delta->key_dim,
                            error));
    TRI_TRY(tri_field_count(root, "linear_value_head_dim", 1, TRI_MAX_HEAD_DIM, &delta->value_dim,
                            error));
    TRI_TRY(tri_field_count(root, "linear_conv_kernel_dim", 2, TRI_MAX_TAPS, &delta->taps, error));
    if (delta->value_heads % delta->key_heads)
        return TRI_FAIL(error, TRITIUM_BAD_FILE,
                        "linear_num_value_heads (%zu) is not a multiple of linear_num_key_heads "
                        "(%zu)",
                        delta->value_heads, delta->key_heads);
    if (delta->value_dim % TRI_DELTA_COLUMNS ||
        delta->value_heads * delta->value_dim > TRI_MAX_COLS)
        return TRI_FAIL(error, TRITIUM_UNSUPPORTED,
                        "linear_value_head_dim is %zu; it must be a multiple of %d, and the heads "
                        "at most %d wide",
                        delta->value_dim, TRI_DELTA_COLUMNS, TRI_MAX_COLS);
    return tri_field_flag(root, "linear_value_heads_tiled", &delta->tiled, error);
}

static tritium_status read_mixers(const json_t *root, tri_config *config, tritium_error *error) {
    bool windowed = false;
    TRI_TRY(tri_field_flag(root, "use_sliding_window", &windowed, error));
    if (windowed && config->traits->head_norms)
        return TRI_FAIL(error, TRITIUM_UNSUPPORTED,
                        "use_sliding_window is set, and sliding windows are not supported");
    TRI_TRY(read_layer_types(root, config, error));
    if (tri_layers_with(config, TRI_DELTA_NET) == 0) return TRITIUM_OK;
    return read_delta_net(root, &config->delta, error);
}

static tritium_status read_hadamard(const json_t *root, tri_config *config, tritium_error *error) {
    TRI_TRY(tri_field_count(root, "hadamard_block_size", TRI_BEAT_COLS, TRI_MAX_COLS,
                            &config->hadamard_block, error));
    const size_t block = config->hadamard_block;
    if (block == 0) return TRITIUM_OK;
    if (block & (block - 1))
        return TRI_FAIL(error, TRITIUM_BAD_FILE, "hadamard_block_size (%zu) is not a power of two",
                        block);
    const size_t widths[] = {config->hidden, config->ffn, config->heads * config->head_dim,
                             config->delta.value_heads * config->delta.value_dim};
    for (size_t i = 0; i < TRI_COUNT(widths); i++)
        if (widths[i] % block)
            return TRI_FAIL(error, TRITIUM_BAD_FILE,
                            "hadamard_block_size (%zu) does not divide an input of %zu columns",
                            block, widths[i]);
    return TRITIUM_OK;
}

static tritium_status require_bits(const json_t *root, const char *key, size_t supported,
                                   tritium_error *error) {
    size_t bits = supported;
    TRI_TRY(tri_field_count(root, key, 0, 64, &bits, error));
    if (bits == supported) return TRITIUM_OK;
    return TRI_FAIL(error, TRITIUM_UNSUPPORTED, "%s is %zu, and only %zu is supported", key, bits,
                    supported);
}

static tritium_status read_quantisation(const json_t *root, tri_config *config,
                                        tritium_error *error) {
    const json_t *quantisation = NULL;
    const char *method = "bitnet";
    TRI_TRY(tri_field_object(root, "quantization_config", &quantisation, error));
    TRI_TRY(tri_field_string(quantisation, "quant_method", &method, error));
    if (!equal(method, "bitnet"))
        return TRI_FAIL(error, TRITIUM_UNSUPPORTED,
                        "the quantisation %s is not supported; only bitnet's ternary weights are",
                        method);
    TRI_TRY(require_bits(root, "weight_bits", 1, error));
    TRI_TRY(require_bits(root, "input_bits", 8, error));
    config->own_norm_eps = 1e-6F;
    TRI_TRY(tri_field_flag(quantisation, "use_rms_norm", &config->own_norms, error));
    return tri_field_float(quantisation, "rms_norm_eps", LEAST_EPS, 1, &config->own_norm_eps,
                           error);
}

static tritium_status refuse_bias(const json_t *root, const char *key, tritium_error *error) {
    bool biased = false;
    TRI_TRY(tri_field_flag(root, key, &biased, error));
    if (!biased) return TRITIUM_OK;
    return TRI_FAIL(error, TRITIUM_UNSUPPORTED, "%s is set, and biases are not supported", key);
}

static tritium_status read_embedding(const json_t *root, tri_config *config, tritium_error *error) {
    const json_t *embedding = NULL;
    TRI_TRY(tri_field_object(root, TRI_EMBEDDING_KEY, &embedding, error));
    if (!embedding) return TRITIUM_OK;
    if (!tri_json_equals(tri_json_member(embedding, "pooling"), "last_token"))
        return TRI_FAIL(error, TRITIUM_UNSUPPORTED, "the only pooling supported is last_token");
    size_t end = SIZE_MAX;
    TRI_TRY(tri_field_count(embedding, "end_token_id", 0, config->vocab - 1, &end, error));
    if (end == SIZE_MAX) return TRI_FAIL(error, TRITIUM_BAD_FILE, "end_token_id is missing");
    config->embeds = true;
    config->end_token = (tritium_token)end;
    return TRITIUM_OK;
}

static tritium_status read_config(const json_t *root, tri_config *config, tritium_error *error) {
    TRI_TRY(read_family(root, config, error));
    TRI_TRY(read_quantisation(root, config, error));
    TRI_TRY(read_sizes(root, config, error));
    TRI_TRY(read_activation(root, config, error));
    TRI_TRY(tri_rope_config_read(root, config, error));
    TRI_TRY(read_mixers(root, config, error));
    TRI_TRY(read_hadamard(root, config, error));
    TRI_TRY(read_embedding(root, config, error));
    TRI_TRY(refuse_bias(root, "attention_bias", error));
    TRI_TRY(refuse_bias(root, "mlp_bias", error));
    TRI_TRY(tri_field_float(root, "rms_norm_eps", LEAST_EPS, 1, &config->norm_eps, error));
    return tri_field_flag(root, "tie_word_embeddings", &config->tied_head, error);
}

size_t tri_layers_with(const tri_config *config, tri_mixer mixer) {
    size_t count = 0;
    for (size_t i = 0; i < config->layers; i++) count += config->mixers[i] == mixer;
    return count;
}

tritium_status tri_config_parse(const char *json, size_t size, tri_config *config,
                                tritium_error *error) {
    *config = (tri_config){0};
    json_t *root;
    TRI_TRY(
        tri_json_parse_allowing(TRI_JSON_REPEATED_KEYS, json, size, "config.json", &root, error));
    const tritium_status status = read_config(root, config, error);
    json_decref(root);
    if (status != TRITIUM_OK) tri_error_prefix(error, "config.json");
    return status;
}
