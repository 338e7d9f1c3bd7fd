// The config.json of a model that came without one.
#include "convert/gguf/metadata.h"

#include <math.h>

#include "base/json.h"
#include "model/family.h"

static json_t *rope_scaling_json(const tri_rope_config *rope) {
    if (rope->scaling == TRI_ROPE_PLAIN) return json_null();
    if (rope->scaling == TRI_ROPE_LINEAR)
        return json_pack("{ss sf}", "rope_type", "linear", "factor", rope->factor);
    if (rope->scaling == TRI_ROPE_YARN)
        return json_pack("{ss sf sf}", "rope_type", "yarn", "factor", rope->factor,
                         "original_max_position_embeddings", rope->original_context);
    return json_pack("{ss sf sf sf sf}", "rope_type", "llama3", "factor", rope->factor,
                     "low_freq_factor", rope->low_freq_factor, "high_freq_factor",
                     rope->high_freq_factor, "original_max_position_embeddings",
                     rope->original_context);
}

static json_t *delta_net_json(const tri_config *config) {
    json_t *types = json_array();
    bool complete = true;
    for (size_t i = 0; i < config->layers; i++) {
        const char *type =
            config->mixers[i] == TRI_ATTENTION ? "full_attention" : "linear_attention";
        complete &= json_array_append_new(types, json_string(type)) == 0;
    }
    // Readers multiply the share by the head's size and round down.
    const double head_dim = (double)config->head_dim;
    double share = (double)config->rope.dim / head_dim;
    if ((size_t)(head_dim * share) < config->rope.dim) share = nextafter(share, 1);
    const tri_delta_config *delta = &config->delta;
    // clang-format off
    json_t *members = !complete ? NULL : json_pack("{sf sI sI sI sI sI sb sO}",
        "partial_rotary_factor", share,
        "linear_num_key_heads", (json_int_t)delta->key_heads,
        "linear_num_value_heads", (json_int_t)delta->value_heads,
        "linear_key_head_dim", (json_int_t)delta->key_dim,
        "linear_value_head_dim", (json_int_t)delta->value_dim,
        "linear_conv_kernel_dim", (json_int_t)delta->taps,
        "linear_value_heads_tiled", delta->tiled,
        "layer_types", types);
    // clang-format on
    json_decref(types);
    return members;
}

tritium_status tri_gguf_write_config_json(const tri_config *config, tri_buffer *text,
                                          tritium_error *error) {
    // clang-format off
    json_t *root = json_pack("{s[s] ss ss sI sI sI sI sI sI sI sI sf sf so sb}",
        "architectures", config->traits->architecture,
        "model_type", config->traits->model_type,
        "hidden_act", tri_activation_name(config->activation),
        "vocab_size", (json_int_t)config->vocab,
        "hidden_size", (json_int_t)config->hidden,
        "intermediate_size", (json_int_t)config->ffn,
        "num_hidden_layers", (json_int_t)config->layers,
        "num_attention_heads", (json_int_t)config->heads,
        "num_key_value_heads", (json_int_t)config->kv_heads,
        "head_dim", (json_int_t)config->head_dim,
        "max_position_embeddings", (json_int_t)config->context,
        "rms_norm_eps", (double)config->norm_eps,
        "rope_theta", config->rope.theta,
        "rope_scaling", rope_scaling_json(&config->rope),
        "tie_word_embeddings", config->tied_head);
    // clang-format on
    bool written = root != NULL;
    if (written && config->delta.value_heads)
        written = json_object_update_new(root, delta_net_json(config)) == 0;
    if (written && config->hadamard_block)
        written = json_object_set_new(root, "hadamard_block_size",
                                      json_integer((json_int_t)config->hadamard_block)) == 0;
    written = written && tri_json_append(root, JSON_INDENT(2), text);
    json_decref(root);
    return written ? TRITIUM_OK : TRI_NO_MEMORY(error, "the config");
}
