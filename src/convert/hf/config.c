// A folder's config.json, brought into the form that a .trit file holds.
#include "convert/hf/folder.h"

#include "base/json.h"
#include "base/string.h"

#define NAME "config.json"

// Llama3-8B-1.58's config repeats a key. Readers of JSON disagree on those, so the config is stored
// without the repeats.
static tritium_status parse(const tri_buffer *text, json_t **root, bool *repeats,
                            tritium_error *error) {
    const tritium_status strict = tri_json_parse(text->data, text->size, NAME, root, NULL);
    *repeats = strict != TRITIUM_OK;
    if (strict == TRITIUM_OK) return TRITIUM_OK;
    if (strict == TRITIUM_OUT_OF_MEMORY) return TRI_NO_MEMORY(error, NAME);
    return tri_json_parse_allowing(TRI_JSON_REPEATED_KEYS, text->data, text->size, NAME, root,
                                   error);
}

static tritium_status refuse_other_runtimes(json_t *root, tritium_error *error) {
    const json_t *method =
        tri_json_member(tri_json_member(root, "quantization_config"), "quant_method");
    if ((tri_json_member(tri_json_member(root, "quantization"), "bits") && !method) ||
        tri_json_equals(tri_json_member(root, "model_type"), "prism_hadamard_qwen35"))
        return TRI_FAIL(error, TRITIUM_UNSUPPORTED, TRI_MLX_REFUSAL);
    const char *key;
    json_t *value;
    json_object_foreach (root, key, value) {
        if (tri_starts_with(key, "prism") || tri_starts_with(key, "hadamard"))
            return TRI_FAIL(error, TRITIUM_UNSUPPORTED,
                            NAME " sets %s, and a rotated model is read only from its GGUF file",
                            key);
    }
    return TRITIUM_OK;
}

// Qwen3.5 is published with an image encoder, and has the language model's config nested under
// text_config.
static json_t *nested_config(const json_t *root) {
    const char *type = json_string_value(tri_json_member(root, "model_type"));
    json_t *nested = tri_json_member(root, "text_config");
    return type && tri_starts_with(type, "qwen3_5") && json_is_object(nested) ? nested : NULL;
}

// False when memory runs out.
static bool inherit(json_t *nested, const json_t *root) {
    static const char *const OUTER_WINS[] = {"tie_word_embeddings", "quantization_config",
                                             "bos_token_id", "eos_token_id"};
    for (size_t i = 0; i < TRI_COUNT(OUTER_WINS); i++) {
        json_t *value = tri_json_member(root, OUTER_WINS[i]);
        if (value && json_object_set(nested, OUTER_WINS[i], value) != 0) return false;
    }
    json_object_del(nested, "architectures");
    const char *type = json_string_value(tri_json_member(root, "model_type"));
    return json_object_set_new(nested, "model_type", json_sprintf("%s_text", type)) == 0;
}

static tritium_status adopt(json_t *root, bool repeats, tri_buffer *text, tri_config *config,
                            tri_hf_storage *storage, tritium_error *error) {
    TRI_TRY(refuse_other_runtimes(root, error));
    json_t *nested = nested_config(root);
    if (nested) {
        if (!inherit(nested, root)) return TRI_NO_MEMORY(error, NAME);
        root = nested;
    }
    if (nested || repeats) {
        tri_buffer_truncate(text, 0);
        if (!tri_json_append(root, JSON_COMPACT, text)) return TRI_NO_MEMORY(error, NAME);
    }
    TRI_TRY(tri_config_parse(text->data, text->size, config, error));
    const tritium_status status = tri_hf_storage_of(root, config->traits, storage, error);
    if (status != TRITIUM_OK) tri_error_prefix(error, NAME);
    return status;
}

tritium_status tri_hf_parse_config(tri_buffer *text, const tri_job *job, tri_config *config,
                                   tri_hf_storage *storage, tritium_error *error) {
    json_t *root;
    bool repeats;
    TRI_TRY(parse(text, &root, &repeats, error));
    const tritium_status status = adopt(root, repeats, text, config, storage, error);
    json_decref(root);
    if (status == TRITIUM_OK && repeats && job)
        tri_job_notice(job, NAME " repeats a key; using its last value, as transformers does");
    return status;
}
