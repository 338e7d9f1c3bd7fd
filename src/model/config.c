#include "model/config.h"

#include <strings.h>

#include "base/error.h"
#include "model/config_fields.h"
#include "model/family.h"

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

    const tri_family *family;
    for (size_t i = 0; (family = tri_family_at(i)); i++) {
        // bitnet.cpp's converter long knew only 1bitLLM's spelling, so users gave 2B4T that one.
        const bool fits = !architecture || (strcasecmp(architecture, family->architecture) == 0 &&
                                            !has_a_marker(root));
        const bool by_type = equal(model_type, family->model_type) &&
                             (family->marker ? !!tri_json_member(root, family->marker) : fits);
        if (by_type || equal(architecture, family->architecture)) break;
    }
    if (!family)
        return TRI_FAIL(error, TRITIUM_UNSUPPORTED,
                        "the architecture %s is not supported; ternary BitNet, 1bitLLM and "
                        "Llama-shaped models are (see docs/models.md)",
                        architecture ? architecture : model_type);
    config->traits = family;
    config->family = family->name;
    config->activation = family->activation;
    config->rope.theta = family->rope_theta;
    config->norm_eps = (float)family->norm_eps;
    return TRITIUM_OK;
}

static tritium_status require(const json_t *object, const char *key, tritium_error *error) {
    if (tri_json_member(object, key)) return TRITIUM_OK;
    return TRI_FAIL(error, TRITIUM_BAD_FILE, "%s is missing", key);
}

static tritium_status require_count(const json_t *root, const char *key, size_t most, size_t *value,
                                    tritium_error *error) {
    TRI_TRY(require(root, key, error));
    return tri_field_count(root, key, 1, most, value, error);
}

static tritium_status read_heads(const json_t *root, tri_config *config, tritium_error *error) {
    TRI_TRY(require_count(root, "num_attention_heads", TRI_MAX_COLS, &config->heads, error));
    config->kv_heads = config->heads;
    TRI_TRY(
        tri_field_count(root, "num_key_value_heads", 1, TRI_MAX_COLS, &config->kv_heads, error));
    if (config->heads % config->kv_heads)
        return TRI_FAIL(error, TRITIUM_BAD_FILE,
                        "num_attention_heads (%zu) is not a multiple of num_key_value_heads (%zu)",
                        config->heads, config->kv_heads);
    config->head_dim = config->hidden / config->heads;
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
    TRI_TRY(require_count(root, "vocab_size", TRI_MAX_VOCAB, &config->vocab, error));
    TRI_TRY(require_count(root, "hidden_size", TRI_MAX_COLS, &config->hidden, error));
    TRI_TRY(require_count(root, "intermediate_size", TRI_MAX_COLS, &config->ffn, error));
    TRI_TRY(require_count(root, "num_hidden_layers", TRI_MAX_LAYERS, &config->layers, error));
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

static tritium_status require_number(const json_t *object, const char *key, double least,
                                     double *value, tritium_error *error) {
    TRI_TRY(require(object, key, error));
    return tri_field_number(object, key, least, 1e9, value, error);
}

static tritium_status read_llama3_bands(const json_t *parameters, tri_rope_config *rope,
                                        tritium_error *error) {
    TRI_TRY(require_number(parameters, "low_freq_factor", 1e-3, &rope->low_freq_factor, error));
    TRI_TRY(require_number(parameters, "high_freq_factor", 1e-3, &rope->high_freq_factor, error));
    if (rope->high_freq_factor <= rope->low_freq_factor)
        return TRI_FAIL(error, TRITIUM_BAD_FILE, "high_freq_factor must exceed low_freq_factor");
    return require_number(parameters, "original_max_position_embeddings", 1,
                          &rope->original_context, error);
}

static tritium_status require_whole_heads(const json_t *object, tritium_error *error) {
    double share = 1;
    TRI_TRY(tri_field_number(object, "partial_rotary_factor", 0, 1, &share, error));
    if (share == 1) return TRITIUM_OK;
    return TRI_FAIL(error, TRITIUM_UNSUPPORTED, "a partial_rotary_factor of %g is not supported",
                    share);
}

// transformers 4 writes rope_theta and rope_scaling; transformers 5 has both in rope_parameters.
static tritium_status read_rope(const json_t *root, tri_rope_config *rope, tritium_error *error) {
    const json_t *parameters = NULL;
    const char *type = "default";
    TRI_TRY(tri_field_object(root, "rope_parameters", &parameters, error));
    TRI_TRY(tri_field_object(root, "rope_scaling", &parameters, error));
    TRI_TRY(tri_field_number(root, "rope_theta", 1, 1e15, &rope->theta, error));
    TRI_TRY(tri_field_number(parameters, "rope_theta", 1, 1e15, &rope->theta, error));
    TRI_TRY(tri_field_string(parameters, "type", &type, error));
    TRI_TRY(tri_field_string(parameters, "rope_type", &type, error));
    TRI_TRY(require_whole_heads(root, error));
    TRI_TRY(require_whole_heads(parameters, error));

    rope->factor = 1;
    if (equal(type, "default")) return TRITIUM_OK;
    if (!equal(type, "linear") && !equal(type, "llama3"))
        return TRI_FAIL(error, TRITIUM_UNSUPPORTED,
                        "the RoPE scaling %s is not supported; linear and llama3 are", type);
    rope->scaling = equal(type, "linear") ? TRI_ROPE_LINEAR : TRI_ROPE_LLAMA3;
    TRI_TRY(require_number(parameters, "factor", 1, &rope->factor, error));
    if (rope->scaling == TRI_ROPE_LINEAR) return TRITIUM_OK;
    return read_llama3_bands(parameters, rope, error);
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

static tritium_status read_config(const json_t *root, tri_config *config, tritium_error *error) {
    TRI_TRY(read_family(root, config, error));
    TRI_TRY(read_quantisation(root, config, error));
    TRI_TRY(read_sizes(root, config, error));
    TRI_TRY(read_activation(root, config, error));
    TRI_TRY(read_rope(root, &config->rope, error));
    TRI_TRY(refuse_bias(root, "attention_bias", error));
    TRI_TRY(refuse_bias(root, "mlp_bias", error));
    TRI_TRY(tri_field_float(root, "rms_norm_eps", LEAST_EPS, 1, &config->norm_eps, error));
    return tri_field_flag(root, "tie_word_embeddings", &config->tied_head, error);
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
