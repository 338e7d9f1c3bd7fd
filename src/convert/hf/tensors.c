#include "convert/hf/tensors.h"

#include <stdio.h>
#include <stdlib.h>

#include "base/elementary.h"
#include "base/json.h"
#include "base/string.h"

#define EMBEDDING "embed_tokens.weight"
#define OWN_NORM "_proj.norm.weight" // as BitNet's embedding models spell it

// The prefixes that the base model's tensor names may have.
static const char *const PREFIXES[] = {"model.language_model.", "model.", ""};

// Old checkpoints store these, though they can be computed from the config.
static const char *const BUFFERS[] = {"rotary_emb.inv_freq", "rotary_emb.cos_cached",
                                      "rotary_emb.sin_cached"};

static bool is_buffer(const char *name) {
    for (size_t i = 0; i < TRI_COUNT(BUFFERS); i++)
        if (tri_ends_with(name, BUFFERS[i])) return true;
    return false;
}

static const char *without_prefix(const char *name) {
    for (size_t i = 0; i < TRI_COUNT(PREFIXES); i++)
        if (tri_starts_with(name, PREFIXES[i])) return name + strlen(PREFIXES[i]);
    return name;
}

static const tri_safetensor *find_embedding(const tri_shards *shards) {
    const tri_safetensor *found = NULL;
    for (size_t i = 0; i < TRI_COUNT(PREFIXES) && !found; i++) {
        char name[TRI_MAX_NAME];
        snprintf(name, sizeof name, "%s" EMBEDDING, PREFIXES[i]);
        found = tri_shards_find(shards, name);
    }
    return found;
}

bool tri_hf_is_embedding_model(const tri_config *config, const tri_shards *shards) {
    for (size_t i = 0; i < shards->count; i++)
        if (tri_ends_with(shards->tensors[i].name, OWN_NORM))
            return strcmp(config->family, "qwen3") == 0;
    return false;
}

// An unknown tensor inside one of these modules is kept, so that it is refused later: the weights
// around it were trained with it.
static bool is_in_base_model(const tri_config *config, const char *name) {
    if (tri_starts_with(name, "layers."))
        return strtoull(name + strlen("layers."), NULL, 10) < config->layers;
    return tri_starts_with(name, "embed_tokens.") || tri_starts_with(name, "norm.");
}

bool tri_hf_rename_tensor(const tri_config *config, const tri_shards *shards, const char *name,
                          char renamed[TRI_MAX_NAME]) {
    if (is_buffer(name)) return false;
    if (config->tied_head && strcmp(name, TRI_HEAD_NAME) == 0 && !find_embedding(shards))
        name = EMBEDDING;
    if (tri_starts_with(name, "lm_head.")) {
        snprintf(renamed, TRI_MAX_NAME, "%s", name);
        return true;
    }
    name = without_prefix(name);
    if (config->own_norms && tri_ends_with(name, OWN_NORM))
        snprintf(renamed, TRI_MAX_NAME, "model.%.*s_proj.rms_norm.weight",
                 (int)(strlen(name) - strlen(OWN_NORM)), name);
    else
        snprintf(renamed, TRI_MAX_NAME, "model.%s", name);
    return is_in_base_model(config, name);
}

static void notice_left_out(const tri_shards *shards, const tri_config *config,
                            const tri_job *job) {
    const char *first = NULL;
    size_t count = 0;
    for (size_t i = 0; i < shards->count; i++) {
        const char *name = shards->tensors[i].name;
        char renamed[TRI_MAX_NAME];
        if (is_buffer(name) || tri_hf_rename_tensor(config, shards, name, renamed)) continue;
        if (count++ == 0) first = name;
    }
    if (count > 0)
        tri_job_notice(job,
                       "left out %zu tensor%s, such as %s, that the %zu-layer %s model of the "
                       "config does not use",
                       count, count == 1 ? "" : "s", first, config->layers, config->family);
}

// False as well for what cannot be compared, which the checkpoint then refuses.
static bool values_differ(const tri_safetensor *a, const tri_safetensor *b) {
    tri_float_type a_type, b_type;
    if (!tri_safetensor_float_type(a, &a_type) || !tri_safetensor_float_type(b, &b_type) ||
        !tri_shape_equal(&a->shape, &b->shape))
        return false;
    for (size_t i = 0; i < a->size / tri_float_size(a_type); i++)
        if (tri_float_at(a->data, a_type, i) != tri_float_at(b->data, b_type, i)) return true;
    return false;
}

static tritium_status untie_head(tri_checkpoint *checkpoint, tritium_error *error) {
    static const char KEY[] = "tie_word_embeddings";
    tri_buffer *text = &checkpoint->config_json;
    json_t *root;
    TRI_TRY(tri_json_parse(text->data, text->size, "config.json", &root, error));
    json_t *nested = tri_json_member(root, "text_config");
    tri_buffer_truncate(text, 0);
    const bool done =
        json_object_set_new(root, KEY, json_false()) == 0 &&
        (!json_is_object(nested) || json_object_set_new(nested, KEY, json_false()) == 0) &&
        tri_json_append(root, JSON_COMPACT, text);
    json_decref(root);
    checkpoint->config.tied_head = false;
    return done ? TRITIUM_OK : TRI_NO_MEMORY(error, "config.json");
}

tritium_status tri_hf_review_tensors(const tri_shards *shards, const tri_job *job,
                                     tri_checkpoint *checkpoint, tritium_error *error) {
    notice_left_out(shards, &checkpoint->config, job);
    const tri_safetensor *head = tri_shards_find(shards, TRI_HEAD_NAME);
    const tri_safetensor *embedding = find_embedding(shards);
    if (!checkpoint->config.tied_head || !head || !embedding || !values_differ(head, embedding))
        return TRITIUM_OK;
    tri_job_notice(job, "the config ties the head to the embedding, but " TRI_HEAD_NAME
                        " differs from it; keeping both, as transformers does");
    return untie_head(checkpoint, error);
}

// ---- Qwen3.5's small tensors

// Each stream's argument is the type in which its numbers are stored.
static float stored_at(const tri_stream *stream, size_t index) {
    return tri_float_at(stream->tensor.data, (tri_float_type)stream->argument, index);
}

static tritium_status read_gain(const tri_stream *stream, size_t first, size_t count, void *rows,
                                tritium_error *error) {
    (void)first, (void)count, (void)error;
    float *gain = rows;
    for (size_t i = 0; i < stream->tensor.shape.dims[0]; i++) gain[i] = 1 + stored_at(stream, i);
    return TRITIUM_OK;
}

static tritium_status read_decay(const tri_stream *stream, size_t first, size_t count, void *rows,
                                 tritium_error *error) {
    (void)first, (void)count, (void)error;
    float *decay = rows;
    for (size_t i = 0; i < stream->tensor.shape.dims[0]; i++)
        decay[i] = (float)-tri_exp(stored_at(stream, i));
    return TRITIUM_OK;
}

static tritium_status read_taps(const tri_stream *stream, size_t first, size_t count, void *rows,
                                tritium_error *error) {
    (void)error;
    const size_t taps = stream->tensor.shape.dims[0], channels = stream->tensor.shape.dims[1];
    float *value = rows;
    for (size_t tap = first; tap < first + count; tap++)
        for (size_t channel = 0; channel < channels; channel++)
            *value++ = stored_at(stream, channel * taps + tap);
    return TRITIUM_OK;
}

// `ours` is no longer than `theirs`.
static bool replace_ending(char *name, const char *theirs, const char *ours) {
    if (!tri_ends_with(name, theirs)) return false;
    snprintf(name + strlen(name) - strlen(theirs), strlen(theirs) + 1, "%s", ours);
    return true;
}

tritium_status tri_hf_adapt_qwen35(char name[TRI_MAX_NAME], tri_stream *stream,
                                   tritium_error *error) {
    tri_shape *shape = &stream->tensor.shape;
    if (replace_ending(name, "linear_attn.conv1d.weight", "linear_attn.taps")) {
        if (shape->ndim != 3 || shape->dims[1] != 1)
            return TRI_FAIL(error, TRITIUM_BAD_FILE, "it is %s, not [channels, 1, taps]",
                            tri_shape_describe(shape).text);
        *shape = tri_matrix_shape(shape->dims[2], shape->dims[0]);
        stream->read = read_taps;
    } else if (replace_ending(name, "linear_attn.A_log", "linear_attn.A")) {
        stream->read = read_decay;
    } else if (tri_ends_with(name, "norm.weight") && !tri_ends_with(name, "attn.norm.weight")) {
        stream->read = read_gain;
    } else {
        return TRITIUM_OK;
    }
    stream->argument = tri_dtype_to_float(stream->tensor.dtype);
    stream->tensor.dtype = TRI_DTYPE_F32;
    return TRITIUM_OK;
}
