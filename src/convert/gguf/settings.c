// Between a model's config and the keys under its GGUF architecture's name.
#include "convert/gguf/metadata.h"

#include <float.h>
#include <inttypes.h>

#include "convert/gguf/types.h"

typedef struct size_key {
    const char *key;
    size_t field; // in tri_config
    bool required;
} size_key;

static const size_key SIZES[] = {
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
};

// The architectures without DeltaNet apply RoPE to all of each head.
static const size_key FULL_ROPE_SIZES[] = {
    {"rope.dimension_count", offsetof(tri_config, head_dim), false},
    {0},
};

static const size_key DELTA_NET_SIZES[] = {
    {"rope.dimension_count", offsetof(tri_config, rope.dim), false},
    {"ssm.conv_kernel", offsetof(tri_config, delta.taps), true},
    {"ssm.state_size", offsetof(tri_config, delta.key_dim), true},
    {"ssm.group_count", offsetof(tri_config, delta.key_heads), true},
    {"ssm.time_step_rank", offsetof(tri_config, delta.value_heads), true},
    {0},
};

// NULL past the last.
static const size_key *size_at(const tri_gguf_architecture *architecture, size_t index) {
    if (index < TRI_COUNT(SIZES)) return &SIZES[index];
    const size_key *more = architecture->delta_net ? DELTA_NET_SIZES : FULL_ROPE_SIZES;
    return more[index - TRI_COUNT(SIZES)].key ? &more[index - TRI_COUNT(SIZES)] : NULL;
}

// The other keys that are read, and those that change nothing. Any key outside these tables may
// change what the model computes.
static const char *const KNOWN_KEYS[] = {
    "hidden_activation",
    "attention.layer_norm_rms_epsilon",
    "rope.freq_base",
    "rope.scaling.type",
    "rope.scaling.factor",
    "rope.scale_linear",
    "rope.scaling.original_context_length",
    "rope.scaling.finetuned",
    "tensor_data_layout",
    "nextn_predict_layers",
    "pooling_type",
};

// rope.dimension_sections divides RoPE's pairs among time, height and width. For text the three
// positions are equal, so it has no effect.
static const char *const DELTA_NET_KNOWN_KEYS[] = {
    "ssm.inner_size",
    "full_attention_interval",
    "attention.recurrent_layers",
    "rope.dimension_sections",
};

enum { USUAL_INTERVAL = 4 };

// Keys that are accepted only with the value at which they have no effect.
static const struct {
    const char *key;
    double value;
} NEUTRAL_VALUES[] = {
    {"expert_count", 0},
    {"expert_used_count", 0},
    {"attention.sliding_window", 0},
    {"attention.causal", 1},
    {"rope.scaling.attn_factor", 1},
    {"rope.scaling.yarn_beta_fast", TRI_GGUF_YARN_BETA_FAST},
    {"rope.scaling.yarn_beta_slow", TRI_GGUF_YARN_BETA_SLOW},
};

#define KEY(key) tri_gguf_key(architecture, key).text

// ---- Reading ----

static bool is_supported(const tri_gguf_architecture *architecture, const tri_gguf_entry *entry) {
    if (!tri_span_starts_with(entry->key, tri_span_of(KEY("")))) return true;
    const size_key *size;
    for (size_t i = 0; (size = size_at(architecture, i)); i++)
        if (tri_span_is(entry->key, KEY(size->key))) return true;
    for (size_t i = 0; i < TRI_COUNT(DELTA_NET_KNOWN_KEYS) && architecture->delta_net; i++)
        if (tri_span_is(entry->key, KEY(DELTA_NET_KNOWN_KEYS[i]))) return true;
    for (size_t i = 0; i < TRI_COUNT(KNOWN_KEYS); i++)
        if (tri_span_is(entry->key, KEY(KNOWN_KEYS[i]))) return true;
    tri_reader items = entry->items;
    for (size_t i = 0; i < TRI_COUNT(NEUTRAL_VALUES); i++)
        if (tri_span_is(entry->key, KEY(NEUTRAL_VALUES[i].key)))
            return !entry->is_array &&
                   tri_gguf_read_number(&items, entry->kind) == NEUTRAL_VALUES[i].value;
    return false;
}

// Both accepted layouts mean the order of rows that the architecture implies.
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

// BitNet's converter writes MEAN for a folder that does not name its pooling.
static tritium_status check_pooling(const tri_gguf *file, const tri_gguf_architecture *architecture,
                                    const tri_job *job, tritium_error *error) {
    enum { NONE = 0, MEAN = 1, LAST = 3 };
    int64_t pooling = NONE;
    TRI_TRY(tri_gguf_get_integer(file, KEY("pooling_type"), &pooling, error));
    if (pooling == NONE) return TRITIUM_OK;
    if (!tri_gguf_is_embedding_model(file, architecture) || (pooling != MEAN && pooling != LAST))
        return TRI_FAIL(error, TRITIUM_UNSUPPORTED,
                        "%s is %" PRId64 ", and the only pooling supported is the last token of "
                        "BitNet-embedding-0.6B and its fine-tunes (see docs/embeddings.md)",
                        KEY("pooling_type"), pooling);
    if (pooling == MEAN)
        tri_job_notice(job, "the file asks for mean pooling, which is its converter's default; "
                            "using the last token, as BitNet's embedding models were trained");
    return TRITIUM_OK;
}

static tritium_status read_sizes(const tri_gguf *file, const tri_gguf_architecture *architecture,
                                 tri_config *config, tritium_error *error) {
    const size_key *size;
    for (size_t i = 0; (size = size_at(architecture, i)); i++) {
        const tri_gguf_name key = tri_gguf_key(architecture, size->key);
        size_t *field = (size_t *)((char *)config + size->field);
        int64_t value = 0;
        TRI_TRY(tri_gguf_get_integer(file, key.text, &value, error));
        if (value == 0 && size->required)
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

// block_count includes the draft block: the layers for multi-token prediction.
static tritium_status read_draft_layers(const tri_gguf *file, tri_gguf_model *model,
                                        tri_config *config, tritium_error *error) {
    const tri_gguf_name key = tri_gguf_key(model->architecture, "nextn_predict_layers");
    int64_t drafts = 0;
    TRI_TRY(tri_gguf_get_integer(file, key.text, &drafts, error));
    if ((size_t)drafts >= config->layers)
        return TRI_FAIL(error, TRITIUM_BAD_FILE, "%s is %" PRId64 ", of only %zu blocks in all",
                        key.text, drafts, config->layers);
    model->draft_layers = (size_t)drafts;
    config->layers -= model->draft_layers;
    return TRITIUM_OK;
}

static tritium_status read_mixers(const tri_gguf *file, const tri_gguf_architecture *architecture,
                                  tri_config *config, tritium_error *error) {
    const tri_gguf_entry *listed = tri_gguf_find(file, KEY("attention.recurrent_layers"));
    int64_t interval = USUAL_INTERVAL;
    TRI_TRY(tri_gguf_get_integer(file, KEY("full_attention_interval"), &interval, error));
    if (interval == 0)
        return TRI_FAIL(error, TRITIUM_BAD_FILE, "%s is 0", KEY("full_attention_interval"));
    if (config->layers > TRI_MAX_LAYERS)
        return TRI_FAIL(error, TRITIUM_UNSUPPORTED, "%s is over %d", KEY("block_count"),
                        TRI_MAX_LAYERS);
    if (listed && (listed->kind != TRI_GGUF_BOOL || listed->count < config->layers))
        return TRI_FAIL(error, TRITIUM_BAD_FILE, "%s must be true or false for each layer",
                        KEY("attention.recurrent_layers"));
    for (size_t i = 0; i < config->layers; i++) {
        const bool recurrent = listed ? listed->items.data[i] : (i + 1) % (size_t)interval;
        config->mixers[i] = recurrent ? TRI_DELTA_NET : TRI_ATTENTION;
    }
    return TRITIUM_OK;
}

static tritium_status read_delta_net(const tri_gguf *file, const tri_gguf_model *model,
                                     tri_config *config, tritium_error *error) {
    const tri_gguf_architecture *architecture = model->architecture;
    tri_delta_config *delta = &config->delta;
    int64_t inner = 0;
    TRI_TRY(tri_gguf_get_integer(file, KEY("ssm.inner_size"), &inner, error));
    if (inner == 0 || (size_t)inner % delta->value_heads)
        return TRI_FAIL(error, TRITIUM_BAD_FILE,
                        "%s is missing, or is not a multiple of the %zu value heads",
                        KEY("ssm.inner_size"), delta->value_heads);
    delta->value_dim = (size_t)inner / delta->value_heads;

    // The heads keep GGUF's order if ssm_out's columns are in that order and cannot be moved.
    const bool movable = model->rotation.block ? model->rotation.values_grouped
                                               : delta->value_dim % TRI_MAX_GROUP == 0;
    delta->tiled = delta->value_heads != delta->key_heads && !movable;
    if (config->rope.dim == 0) config->rope.dim = config->head_dim;
    if (config->rope.dim > config->head_dim || config->rope.dim % 2)
        return TRI_FAIL(error, TRITIUM_BAD_FILE, "%s must be even, and at most a head's %zu",
                        KEY("rope.dimension_count"), config->head_dim);
    return read_mixers(file, architecture, config, error);
}

static tritium_status read_activation(const tri_gguf *file,
                                      const tri_gguf_architecture *architecture, const tri_job *job,
                                      tri_activation *activation, tritium_error *error) {
    tri_span named = {0};
    tri_span tokenizer = {0};
    TRI_TRY(tri_gguf_get_text(file, KEY("hidden_activation"), &named, error));
    TRI_TRY(tri_gguf_get_text(file, "tokenizer.ggml.model", &tokenizer, error));
    if (named.data) {
        *activation = tri_span_is(named, tri_activation_name(TRI_RELU2)) ? TRI_RELU2 : TRI_SILU;
        if (tri_span_is(named, tri_activation_name(*activation))) return TRITIUM_OK;
        return TRI_FAIL(error, TRITIUM_UNSUPPORTED,
                        "the activation \"%.*s\" is not supported; relu2 and silu are",
                        TRI_SPAN_SHOWN(named));
    }

    // Converters mix up the architecture names of 2B4T and 1bitLLM, so the vocabulary decides.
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
                       tri_activation_name(*activation));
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
    if (config->rope.scaling == TRI_ROPE_PLAIN && config->delta.value_heads == 0 &&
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
    rope->theta = 10000;
    rope->original_context = (double)config->context;
    tri_span type = tri_span_of("linear");
    TRI_TRY(tri_gguf_get_number(file, KEY("rope.freq_base"), &rope->theta, error));
    TRI_TRY(tri_gguf_get_text(file, KEY("rope.scaling.type"), &type, error));
    TRI_TRY(tri_gguf_get_number(file, KEY("rope.scale_linear"), &rope->factor, error));
    TRI_TRY(tri_gguf_get_number(file, KEY("rope.scaling.factor"), &rope->factor, error));
    if (rope->theta < 1)
        return TRI_FAIL(error, TRITIUM_BAD_FILE, "%s is below 1", KEY("rope.freq_base"));

    const bool yarn = tri_span_is(type, "yarn"), none = tri_span_is(type, "none");
    if (!yarn && !none && !tri_span_is(type, "linear"))
        return TRI_FAIL(error, TRITIUM_UNSUPPORTED,
                        "the RoPE scaling \"%.*s\" is not supported; linear, yarn and llama3 are",
                        TRI_SPAN_SHOWN(type));
    if (!none && rope->factor != 0 && rope->factor != 1)
        rope->scaling = yarn ? TRI_ROPE_YARN : TRI_ROPE_LINEAR;
    if (yarn)
        TRI_TRY(tri_gguf_get_number(file, KEY("rope.scaling.original_context_length"),
                                    &rope->original_context, error));
    const tri_gguf_tensor *divisors = tri_gguf_find_tensor(file, TRI_GGUF_ROPE_FREQS);
    return divisors ? read_rope_freqs(divisors, config, error) : TRITIUM_OK;
}

// A family with the same layers, and if there is one, with the same activation too.
static const tri_family *choose_family(const tri_gguf_architecture *architecture,
                                       tri_activation activation) {
    const tri_family *chosen = NULL;
    const tri_family *family;
    for (size_t i = 0; (family = tri_family_at(i)); i++)
        if (tri_gguf_matches_family(architecture, family) &&
            (!chosen || (family->activation == activation && chosen->activation != activation)))
            chosen = family;
    return chosen;
}

tritium_status tri_gguf_read_settings(const tri_gguf *file, tri_gguf_model *model,
                                      const tri_job *job, tri_buffer *config_json,
                                      tritium_error *error) {
    const tri_gguf_architecture *architecture = model->architecture;
    for (size_t i = 0; i < file->entry_count; i++)
        if (!is_supported(architecture, &file->entries[i]))
            return tri_gguf_refuse_key(file->entries[i].key, error);

    tri_config config = {.vocab = model->vocab,
                         .tied_head = model->tied_head,
                         .hadamard_block = model->rotation.block};
    const tri_gguf_name eps_key = tri_gguf_key(architecture, "attention.layer_norm_rms_epsilon");
    double eps = 0;
    TRI_TRY(tri_gguf_get_number(file, eps_key.text, &eps, error));
    if (eps <= 0 || eps > FLT_MAX)
        return TRI_FAIL(error, TRITIUM_BAD_FILE, "%s is missing or out of range", eps_key.text);
    config.norm_eps = (float)eps;
    TRI_TRY(check_layout(file, architecture, error));
    TRI_TRY(check_pooling(file, architecture, job, error));
    TRI_TRY(read_sizes(file, architecture, &config, error));
    TRI_TRY(read_draft_layers(file, model, &config, error));
    if (architecture->delta_net) TRI_TRY(read_delta_net(file, model, &config, error));
    TRI_TRY(read_rope(file, architecture, &config, error));
    TRI_TRY(read_activation(file, architecture, job, &config.activation, error));
    config.traits = choose_family(architecture, config.activation);
    return tri_gguf_write_config_json(&config, config_json, error);
}

// ---- Writing ----

static void put_real(tri_gguf_header *header, const char *key, double value, const tri_job *job) {
    if ((float)value != value) tri_job_notice(job, "%s was rounded from %.17g to f32", key, value);
    tri_gguf_put_f32(header, key, (float)value);
}

static void put_delta_net(tri_gguf_header *header, const tri_gguf_architecture *architecture,
                          const tri_config *config) {
    enum { AXES = 3 };
    tri_gguf_put_u32(header, KEY("ssm.inner_size"),
                     config->delta.value_heads * config->delta.value_dim);
    tri_gguf_put_array(header, KEY("rope.dimension_sections"), TRI_GGUF_I32, AXES + 1);
    for (size_t axis = 0; axis < AXES; axis++) // the axes take the pairs in turn
        tri_gguf_put_word_item(header, (uint32_t)((config->rope.dim / 2 + AXES - 1 - axis) / AXES));
    tri_gguf_put_word_item(header, 0);

    bool usual = true;
    for (size_t i = 0; i < config->layers; i++)
        usual &= (config->mixers[i] == TRI_ATTENTION) == ((i + 1) % USUAL_INTERVAL == 0);
    if (usual) {
        tri_gguf_put_u32(header, KEY("full_attention_interval"), USUAL_INTERVAL);
        return;
    }
    tri_gguf_put_array(header, KEY("attention.recurrent_layers"), TRI_GGUF_BOOL, config->layers);
    for (size_t i = 0; i < config->layers; i++)
        tri_gguf_put_bool_item(header, config->mixers[i] == TRI_DELTA_NET);
}

void tri_gguf_put_settings(tri_gguf_header *header, const tri_gguf_architecture *architecture,
                           const tri_config *config, const tri_job *job) {
    const size_key *size;
    for (size_t i = 0; (size = size_at(architecture, i)); i++)
        tri_gguf_put_u32(header, KEY(size->key),
                         *(const size_t *)((const char *)config + size->field));
    tri_gguf_put_string(header, KEY("hidden_activation"), tri_activation_name(config->activation));
    tri_gguf_put_f32(header, KEY("attention.layer_norm_rms_epsilon"), config->norm_eps);
    put_real(header, KEY("rope.freq_base"), config->rope.theta, job);
    const bool yarn = config->rope.scaling == TRI_ROPE_YARN;
    if (yarn || config->rope.scaling == TRI_ROPE_LINEAR) {
        tri_gguf_put_string(header, KEY("rope.scaling.type"), yarn ? "yarn" : "linear");
        put_real(header, KEY("rope.scaling.factor"), config->rope.factor, job);
    }
    if (yarn)
        tri_gguf_put_u32(header, KEY("rope.scaling.original_context_length"),
                         (size_t)config->rope.original_context);
    if (architecture->delta_net) put_delta_net(header, architecture, config);
}
