#include "convert/gguf/settings.h"

#include <float.h>
#include <inttypes.h>

#include "base/json_write.h"
#include "convert/gguf/rope_freqs.h"
#include "convert/gguf/types.h"

static const char *const ACTIVATIONS[] = {[TRI_RELU2] = "relu2", [TRI_SILU] = "silu"};

static const struct {
    const char *key;
    size_t field; // in tri_config
    bool required;
} SIZES[] = {
    {"context_length", offsetof(tri_config, context), true},
    {"embedding_length", offsetof(tri_config, hidden), true},
    {"block_count", offsetof(tri_config, layers), true},
    {"feed_forward_length", offsetof(tri_config, ffn), true},
    {"attention.head_count", offsetof(tri_config, heads), true},
    {"attention.head_count_kv", offsetof(tri_config, kv_heads), false},
    // Keys for one field must agree.
    {"vocab_size", offsetof(tri_config, vocab), false},
    {"attention.key_length", offsetof(tri_config, head_dim), false},
    {"attention.value_length", offsetof(tri_config, head_dim), false},
    {"rope.dimension_count", offsetof(tri_config, head_dim), false},
};

// The other keys that are read, and those that change nothing. Any key outside these tables may
// change what the model computes.
static const char *const UNDERSTOOD[] = {
    "hidden_activation",
    "attention.layer_norm_rms_epsilon",
    "rope.freq_base",
    "rope.scaling.type",
    "rope.scaling.factor",
    "rope.scale_linear",
    "rope.scaling.original_context_length",
    "rope.scaling.finetuned",
    "tensor_data_layout",
};

static const struct {
    const char *key;
    double value;
} HARMLESS_WHEN[] = {
    {"expert_count", 0},     {"expert_used_count", 0},        {"attention.sliding_window", 0},
    {"attention.causal", 1}, {"rope.scaling.attn_factor", 1},
};

#define KEY(key) tri_gguf_key(architecture, key).text

// ---- Reading ----

static bool is_honoured(const tri_gguf_architecture *architecture, const tri_gguf_entry *entry) {
    if (tri_span_starts_with(entry->key, tri_span_of("prism.hadamard."))) return false;
    if (!tri_span_starts_with(entry->key, tri_span_of(KEY("")))) return true;
    for (size_t i = 0; i < TRI_COUNT(SIZES); i++)
        if (tri_span_is(entry->key, KEY(SIZES[i].key))) return true;
    for (size_t i = 0; i < TRI_COUNT(UNDERSTOOD); i++)
        if (tri_span_is(entry->key, KEY(UNDERSTOOD[i]))) return true;
    tri_reader items = entry->items;
    for (size_t i = 0; i < TRI_COUNT(HARMLESS_WHEN); i++)
        if (tri_span_is(entry->key, KEY(HARMLESS_WHEN[i].key)))
            return !entry->is_array &&
                   tri_gguf_read_number(&items, entry->kind) == HARMLESS_WHEN[i].value;
    return false;
}

// Both names stand for the order of rows that the architecture implies.
static tritium_status check_layout(const tri_gguf *file, const tri_gguf_architecture *architecture,
                                   tritium_error *error) {
    tri_span layout = {0};
    TRI_TRY(tri_gguf_get_text(file, KEY("tensor_data_layout"), &layout, error));
    if (!layout.data || tri_span_is(layout, "reference") ||
        (architecture->neighbour_pairs && tri_span_is(layout, "Meta AI original pth")))
        return TRITIUM_OK;
    return TRI_FAIL(error, TRITIUM_UNSUPPORTED, "the tensor layout \"%.*s\" is not supported",
                    TRI_SPAN_SHOWN(layout));
}

static tritium_status read_sizes(const tri_gguf *file, const tri_gguf_architecture *architecture,
                                 tri_config *config, tritium_error *error) {
    for (size_t i = 0; i < TRI_COUNT(SIZES); i++) {
        const tri_gguf_name key = tri_gguf_key(architecture, SIZES[i].key);
        size_t *field = (size_t *)((char *)config + SIZES[i].field);
        int64_t value = 0;
        TRI_TRY(tri_gguf_get_integer(file, key.text, &value, error));
        if (value == 0 && SIZES[i].required)
            return TRI_FAIL(error, TRITIUM_BAD_FILE, "%s is missing or 0", key.text);
        if (value != 0 && *field != 0 && *field != (size_t)value)
            return TRI_FAIL(error, TRITIUM_UNSUPPORTED,
                            "%s is %" PRId64 ", where the rest of the model calls for %zu",
                            key.text, value, *field);
        if (value != 0) *field = (size_t)value;
    }
    if (config->kv_heads == 0) config->kv_heads = config->heads;
    if (config->head_dim == 0 && config->heads != 0)
        config->head_dim = config->hidden / config->heads;
    return TRITIUM_OK;
}

static tritium_status read_activation(const tri_gguf *file,
                                      const tri_gguf_architecture *architecture, const tri_job *job,
                                      tri_activation *activation, tritium_error *error) {
    tri_span named = {0};
    tri_span tokenizer = {0};
    TRI_TRY(tri_gguf_get_text(file, KEY("hidden_activation"), &named, error));
    TRI_TRY(tri_gguf_get_text(file, "tokenizer.ggml.model", &tokenizer, error));
    if (named.data) {
        *activation = tri_span_is(named, ACTIVATIONS[TRI_RELU2]) ? TRI_RELU2 : TRI_SILU;
        if (tri_span_is(named, ACTIVATIONS[*activation])) return TRITIUM_OK;
        return TRI_FAIL(error, TRITIUM_UNSUPPORTED,
                        "the activation \"%.*s\" is not supported; relu2 and silu are",
                        TRI_SPAN_SHOWN(named));
    }

    // Converters have given both families with sub-norms either label. Their vocabularies differ.
    *activation = architecture->activation;
    if (!architecture->sub_norms) return TRITIUM_OK;
    if (tri_span_is(tokenizer, "llama")) *activation = TRI_SILU;
    if (tri_span_is(tokenizer, "gpt2")) *activation = TRI_RELU2;
    if (*activation != architecture->activation)
        tri_job_notice(job,
                       "the file is labelled %s, but its vocabulary marks it as %s; using %s, "
                       "which that is trained with",
                       architecture->name,
                       *activation == TRI_SILU ? "one of 1bitLLM's models" : "a form of 2B4T",
                       ACTIVATIONS[*activation]);
    else if (*activation == TRI_RELU2)
        tri_job_notice(job, "the file names no activation; using relu2, which %s is trained with",
                       architecture->name);
    return TRITIUM_OK;
}

static tritium_status read_rope_freqs(const tri_gguf_tensor *tensor, tri_config *config,
                                      tritium_error *error) {
    float divisors[TRI_MAX_HEAD_DIM / 2];
    const size_t count = config->head_dim / 2;
    if (count == 0 || count > TRI_COUNT(divisors) || tensor->type != TRI_GGML_F32 ||
        tensor->rows != 1 || tensor->cols != count || tensor->room < count * sizeof(float))
        return TRI_FAIL(error, TRITIUM_BAD_FILE, "tensor %s is not %zu F32 values", tensor->name,
                        count);
    memcpy(divisors, tensor->data, count * sizeof(float));
    if (config->rope.scaling == TRI_ROPE_PLAIN &&
        tri_rope_freqs_fit(divisors, config->head_dim, &config->rope))
        return TRITIUM_OK;
    return TRI_FAIL(
        error, TRITIUM_UNSUPPORTED,
        "tensor %s describes a RoPE scaling other than llama3's, which is not supported",
        tensor->name);
}

static tritium_status read_rope(const tri_gguf *file, const tri_gguf_architecture *architecture,
                                tri_config *config, tritium_error *error) {
    tri_rope_config *rope = &config->rope;
    *rope = (tri_rope_config){.theta = 10000};
    tri_span type = tri_span_of("linear");
    TRI_TRY(tri_gguf_get_number(file, KEY("rope.freq_base"), &rope->theta, error));
    TRI_TRY(tri_gguf_get_text(file, KEY("rope.scaling.type"), &type, error));
    TRI_TRY(tri_gguf_get_number(file, KEY("rope.scale_linear"), &rope->factor, error));
    TRI_TRY(tri_gguf_get_number(file, KEY("rope.scaling.factor"), &rope->factor, error));
    if (rope->theta < 1)
        return TRI_FAIL(error, TRITIUM_BAD_FILE, "%s is below 1", KEY("rope.freq_base"));

    const bool linear = tri_span_is(type, "linear");
    if (!linear && !tri_span_is(type, "none"))
        return TRI_FAIL(error, TRITIUM_UNSUPPORTED,
                        "the RoPE scaling \"%.*s\" is not supported; linear and llama3 are",
                        TRI_SPAN_SHOWN(type));
    if (linear && rope->factor != 0 && rope->factor != 1) rope->scaling = TRI_ROPE_LINEAR;
    const tri_gguf_tensor *divisors = tri_gguf_find_tensor(file, TRI_GGUF_ROPE_FREQS);
    return divisors ? read_rope_freqs(divisors, config, error) : TRITIUM_OK;
}

// A family with the same norms, and if there is one, with the same activation too.
static const tri_family *choose_family(bool sub_norms, tri_activation activation) {
    const tri_family *chosen = NULL;
    const tri_family *family;
    for (size_t i = 0; (family = tri_family_at(i)); i++)
        if ((family->attention_sub_norm != NULL) == sub_norms &&
            (!chosen || (family->activation == activation && chosen->activation != activation)))
            chosen = family;
    return chosen;
}

static json_t *rope_scaling_json(const tri_rope_config *rope) {
    if (rope->scaling == TRI_ROPE_PLAIN) return json_null();
    if (rope->scaling == TRI_ROPE_LINEAR)
        return json_pack("{ss sf}", "rope_type", "linear", "factor", rope->factor);
    return json_pack("{ss sf sf sf sf}", "rope_type", "llama3", "factor", rope->factor,
                     "low_freq_factor", rope->low_freq_factor, "high_freq_factor",
                     rope->high_freq_factor, "original_max_position_embeddings",
                     rope->original_context);
}

static tritium_status write_config_json(const tri_config *config, tri_buffer *text,
                                        tritium_error *error) {
    // clang-format off
    json_t *root = json_pack("{s[s] ss ss sI sI sI sI sI sI sI sI sf sf so sb}",
        "architectures", config->traits->architecture,
        "model_type", config->traits->model_type,
        "hidden_act", ACTIVATIONS[config->activation],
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
    const bool written = tri_json_append(root, JSON_INDENT(2), text);
    json_decref(root);
    return written ? TRITIUM_OK : TRI_NO_MEMORY(error, "the config");
}

tritium_status tri_gguf_read_settings(const tri_gguf *file,
                                      const tri_gguf_architecture *architecture, size_t vocab,
                                      bool tied_head, const tri_job *job, tri_buffer *config_json,
                                      tritium_error *error) {
    for (size_t i = 0; i < file->entry_count; i++)
        if (!is_honoured(architecture, &file->entries[i]))
            return TRI_FAIL(error, TRITIUM_UNSUPPORTED,
                            "the setting %.*s is not supported, and ignoring it could change the "
                            "model's output",
                            TRI_SPAN_SHOWN(file->entries[i].key));

    tri_config config = {.vocab = vocab, .tied_head = tied_head};
    const tri_gguf_name eps_key = tri_gguf_key(architecture, "attention.layer_norm_rms_epsilon");
    double eps = 0;
    TRI_TRY(tri_gguf_get_number(file, eps_key.text, &eps, error));
    if (eps <= 0 || eps > FLT_MAX)
        return TRI_FAIL(error, TRITIUM_BAD_FILE, "%s is missing or out of range", eps_key.text);
    config.norm_eps = (float)eps;
    TRI_TRY(check_layout(file, architecture, error));
    TRI_TRY(read_sizes(file, architecture, &config, error));
    TRI_TRY(read_rope(file, architecture, &config, error));
    TRI_TRY(read_activation(file, architecture, job, &config.activation, error));
    config.traits = choose_family(architecture->sub_norms, config.activation);
    return write_config_json(&config, config_json, error);
}

// ---- Writing ----

static void put_real(tri_gguf_header *header, const char *key, double value, const tri_job *job) {
    if ((float)value != value) tri_job_notice(job, "%s was rounded from %.17g to f32", key, value);
    tri_gguf_put_f32(header, key, (float)value);
}

void tri_gguf_put_settings(tri_gguf_header *header, const tri_gguf_architecture *architecture,
                           const tri_config *config, const tri_job *job) {
    for (size_t i = 0; i < TRI_COUNT(SIZES); i++)
        tri_gguf_put_u32(header, KEY(SIZES[i].key),
                         *(const size_t *)((const char *)config + SIZES[i].field));
    tri_gguf_put_string(header, KEY("hidden_activation"), ACTIVATIONS[config->activation]);
    tri_gguf_put_f32(header, KEY("attention.layer_norm_rms_epsilon"), config->norm_eps);
    put_real(header, KEY("rope.freq_base"), config->rope.theta, job);
    if (config->rope.scaling == TRI_ROPE_LINEAR) {
        tri_gguf_put_string(header, KEY("rope.scaling.type"), "linear");
        put_real(header, KEY("rope.scaling.factor"), config->rope.factor, job);
    }
}
