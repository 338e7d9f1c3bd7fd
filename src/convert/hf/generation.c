// A folder's sampling defaults and stop tokens.
#include "convert/hf/folder.h"

#include <math.h>

#include "base/json.h"
#include "format/trit.h"

typedef struct source {
    const char *name;
    json_t *root;
    const tri_job *job;
} source;

// Settings that change what transformers generates, unless they have this value or are empty.
static const struct {
    const char *key;
    double neutral;
} NOT_APPLIED[] = {{"num_beams", 1},     {"typical_p", 1},       {"no_repeat_ngram_size", 0},
                   {"penalty_alpha", 0}, {"epsilon_cutoff", 0},  {"eta_cutoff", 0},
                   {"bad_words_ids", 0}, {"suppress_tokens", 0}, {"begin_suppress_tokens", 0},
                   {"sequence_bias", 0}, {"stop_strings", 0},    {"min_new_tokens", 0}};

static void name_what_is_not_applied(const source *from) {
    for (size_t i = 0; i < TRI_COUNT(NOT_APPLIED); i++) {
        const json_t *value = tri_json_member(from->root, NOT_APPLIED[i].key);
        if (json_is_number(value) ? json_number_value(value) != NOT_APPLIED[i].neutral
                                  : json_is_string(value) || json_array_size(value) > 0)
            tri_job_notice(from->job, "%s sets %s, which is not applied", from->name,
                           NOT_APPLIED[i].key);
    }
}

// Takes eos_token_id out of the settings. A negative id means none.
static void take_stop_tokens(const source *from, tri_checkpoint *checkpoint) {
    const json_t *ids = tri_json_member(from->root, "eos_token_id");
    const size_t count = json_is_array(ids) ? json_array_size(ids) : ids != NULL;
    for (size_t i = 0; i < count; i++) {
        const json_t *value = json_is_array(ids) ? json_array_get(ids, i) : ids;
        const double id = json_number_value(value);
        tritium_error cause;
        if (!json_is_number(value) || id != floor(id))
            tri_job_notice(from->job, "%s has an eos_token_id that is no token's id; left it out",
                           from->name);
        else if (id >= (double)checkpoint->config.vocab)
            tri_job_notice(from->job,
                           "%s names the stop token %.0f, but the model has only %zu; left it out",
                           from->name, id, checkpoint->config.vocab);
        else if (id >= 0 && tri_defaults_add_stop(&checkpoint->defaults, (tritium_token)id,
                                                  &cause) != TRITIUM_OK)
            tri_job_notice(from->job, "%s; left out %.0f", cause.message, id);
    }
    json_object_del(from->root, "eos_token_id");
}

static tritium_status overlay(tri_defaults *defaults, const json_t *settings, const char *name,
                              tritium_error *error) {
    tri_buffer text = {0};
    const tritium_status status =
        tri_json_append(settings, JSON_COMPACT, &text)
            ? tri_defaults_read(defaults, text.data, text.size, name, error)
            : TRI_NO_MEMORY(error, name);
    tri_buffer_free(&text);
    return status;
}

// Tries each setting by itself, and replaces those that are refused with null.
static tritium_status drop_unusable(const source *from, tritium_error *error) {
    const char *key;
    json_t *value;
    json_object_foreach (from->root, key, value) {
        json_t *alone = json_pack("{sO}", key, value);
        tri_defaults trial = tri_defaults_standard();
        tritium_error cause;
        const tritium_status status = overlay(&trial, alone, from->name, &cause);
        json_decref(alone);
        if (status == TRITIUM_OUT_OF_MEMORY) return TRI_NO_MEMORY(error, from->name);
        if (status == TRITIUM_OK) continue;
        tri_job_notice(from->job, "%s; left it out", cause.message);
        json_object_iter_set_new(from->root, json_object_key_to_iter(key), json_null());
    }
    return TRITIUM_OK;
}

static tritium_status read_settings(const tri_buffer *text, const char *name, const tri_job *job,
                                    tri_checkpoint *checkpoint, tritium_error *error) {
    source from = {.name = name, .job = job};
    tritium_error cause;
    tritium_status status = tri_json_parse_allowing(TRI_JSON_AS_PYTHON, text->data, text->size,
                                                    name, &from.root, &cause);
    if (status == TRITIUM_OUT_OF_MEMORY) return TRI_NO_MEMORY(error, name);
    if (status != TRITIUM_OK) {
        tri_job_notice(job, "%s; its sampling defaults and stop tokens are not used",
                       cause.message);
        return TRITIUM_OK;
    }
    json_t *top_k = tri_json_member(from.root, "top_k");
    if (json_number_value(top_k) == -1) json_real_set(top_k, 0); // vLLM's way to say no limit
    name_what_is_not_applied(&from);
    take_stop_tokens(&from, checkpoint);
    status = drop_unusable(&from, error);
    if (status == TRITIUM_OK) status = overlay(&checkpoint->defaults, from.root, name, error);
    json_decref(from.root);
    return status;
}

tritium_status tri_hf_read_generation(const char *folder, const tri_job *job,
                                      tri_checkpoint *checkpoint, tritium_error *error) {
    static const char NAME[] = "generation_config.json";
    const tri_config *config = &checkpoint->config;
    tri_defaults_use_published(&checkpoint->defaults, config->family, config->hadamard_block > 0,
                               tri_span_of(folder));
    TRI_TRY(read_settings(&checkpoint->config_json, "config.json", job, checkpoint, error));
    tri_buffer text = {0};
    tritium_status status =
        tri_hf_read_file(&checkpoint->inputs, folder, NAME, TRI_MAX_CONFIG, &text, error);
    if (status == TRITIUM_OK && text.data)
        status = read_settings(&text, NAME, job, checkpoint, error);
    tri_buffer_free(&text);
    return status;
}
