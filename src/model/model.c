#include "model/model.h"

#include <stdlib.h>

#include "base/float_env.h"
#include "base/memory.h"
#include "base/version.h"
#include "os/file.h"
#include "os/path.h"

tritium_status tri_check_vocabulary(const tri_config *config, const tritium_tokenizer *tokenizer,
                                    const tri_defaults *defaults, tritium_error *error) {
    // Fine-tunes add a pad token, and often leave the embedding as it was.
    if (tokenizer && tri_tokenizer_trained_size(tokenizer) > config->vocab)
        return TRI_FAIL(error, TRITIUM_BAD_FILE,
                        "the tokenizer has %zu tokens, but the model only %zu; use the model's own",
                        tri_tokenizer_size(tokenizer), config->vocab);
    for (size_t i = 0; i < defaults->stop_count; i++)
        if ((size_t)defaults->stop_tokens[i] >= config->vocab)
            return TRI_FAIL(error, TRITIUM_BAD_FILE,
                            "eos_token_id names the token %d, but the model has only %zu",
                            defaults->stop_tokens[i], config->vocab);
    return TRITIUM_OK;
}

tritium_status tritium_model_check_generates(const tritium_model *model, tritium_error *error) {
    if (!model) return TRI_GIVEN_NULL(error, __func__);
    if (!model->config.embeds) return TRITIUM_OK;
    return TRI_FAIL(error, TRITIUM_UNSUPPORTED,
                    "this is an embedding model, which has no head to predict text with; embed "
                    "with it (`tritium embed`, /v1/embeddings), or choose a model that generates");
}

tritium_status tritium_model_check_tokens(const tritium_model *model, const tritium_token *tokens,
                                          size_t count, tritium_error *error) {
    if (!model || (!tokens && count))
        return TRI_FAIL(error, TRITIUM_BAD_ARGUMENT, "checking tokens needs a model and tokens");
    for (size_t i = 0; i < count; i++) {
        if (tokens[i] >= 0 && (size_t)tokens[i] < model->config.vocab) continue;
        tri_span name;
        name.data = tritium_token_bytes(model->tokenizer, tokens[i], &name.size);
        if (name.data)
            return TRI_FAIL(error, TRITIUM_BAD_ARGUMENT,
                            "the token \"%.*s\" (%d) was added to the tokenizer, but the model's "
                            "embedding has no row for it; take it out of the text",
                            TRI_SPAN_SHOWN(name), tokens[i]);
        return TRI_FAIL(error, TRITIUM_BAD_ARGUMENT,
                        "token id %d is not in the vocabulary, whose ids are 0 to %zu", tokens[i],
                        model->config.vocab - 1);
    }
    return TRITIUM_OK;
}

static tritium_status read_defaults(tritium_model *model, tritium_error *error) {
    const tri_trit *file = &model->file;
    const tri_tensor *section = tri_trit_find(file, TRI_SECTION_GENERATION);
    model->defaults = tri_defaults_standard();
    if (section)
        return tri_defaults_read(&model->defaults, section->data, section->size,
                                 TRI_SECTION_GENERATION, error);
    return tri_defaults_read(&model->defaults, file->config, file->config_size, "config.json",
                             error);
}

static tritium_status open_tokenizer_beside(tritium_model *model, tritium_error *error) {
    char *folder = tri_path_parent(model->file.path);
    char *path = folder ? tri_path_join(folder, "tokenizer.json") : NULL;
    free(folder);
    if (!path) return TRI_NO_MEMORY(error, "a path");
    tritium_status status = TRITIUM_OK;
    if (tri_file_stat(path).kind != TRI_MISSING)
        status = tritium_tokenizer_open(path, &model->tokenizer, error);
    free(path);
    return status;
}

// A copy, so that text is encoded and decoded rightly whatever becomes of the file.
static tritium_status copy_tokenizer(tritium_model *model, const tri_tensor *section,
                                     tritium_error *error) {
    tri_buffer copy = {0};
    tri_buffer_append(&copy, section->data, section->size);
    if (model->file.mapping.data) tri_mapping_release(section->data, section->size);
    return tri_tokenizer_adopt(&copy, &model->tokenizer, error);
}

static tritium_status open_tokenizer(tritium_model *model, const char *path, tritium_error *error) {
    if (path) return tritium_tokenizer_open(path, &model->tokenizer, error);
    const tri_tensor *section = tri_trit_find(&model->file, TRI_SECTION_TOKENIZER);
    if (section) return copy_tokenizer(model, section, error);
    if (model->file.version == 1 && model->file.mapping.data)
        return open_tokenizer_beside(model, error);
    return TRITIUM_OK;
}

static tritium_status interpret(tritium_model *model, const char *tokenizer_path,
                                tritium_error *error) {
    const tri_trit *file = &model->file;
    TRI_TRY(tri_config_parse(file->config, file->config_size, &model->config, error));
    TRI_TRY(tri_weights_bind(file, &model->config, &model->weights, error));
    TRI_TRY(read_defaults(model, error));
    TRI_TRY(open_tokenizer(model, tokenizer_path, error));
    return tri_check_vocabulary(&model->config, model->tokenizer, &model->defaults, error);
}

static tritium_status read_file(tritium_model *model, const tritium_model_options *options,
                                tritium_error *error) {
    const tri_trit *file = &model->file;
    TRI_TRY(tri_trit_check_small_sums(file, error));
    const tritium_status status = interpret(model, options->tokenizer_path, error);
    if (status != TRITIUM_OK) tri_error_prefix(error, "%s", file->path);
    TRI_TRY(status);
    return tri_check_weights(file, options, error);
}

static tritium_status load(tritium_model *model, const tritium_model_options *options,
                           tritium_error *error) {
    if (model->file.mapping.watched) TRI_TRY(tri_watch_create(&model->file, &model->watch, error));
    return tri_watch_confirm(model->watch, read_file(model, options, error), error);
}

// Takes `file`, even when it fails.
static tritium_status adopt(tri_trit *file, const tritium_model_options *options,
                            tritium_model **model, tritium_error *error) {
    tritium_model *fresh = tri_alloc(1, sizeof *fresh);
    if (!fresh) {
        tri_trit_close(file);
        return TRI_NO_MEMORY(error, "a model");
    }
    fresh->file = *file;
    const fenv_t callers = tri_use_default_fenv();
    const tritium_status status = load(fresh, options, error);
    fesetenv(&callers);
    if (status == TRITIUM_OK)
        *model = fresh;
    else
        tritium_model_close(fresh);
    return status;
}

tritium_status tritium_model_open(const char *path, const tritium_model_options *options,
                                  tritium_model **model, tritium_error *error) {
    if (model) *model = NULL;
    if (!path || !model)
        return TRI_FAIL(error, TRITIUM_BAD_ARGUMENT, "opening a model needs a path and a result");
    tritium_model_options ours = TRITIUM_INIT(tritium_model_options);
    TRI_TRY(tri_struct_import(&ours, sizeof ours, options, error));
    tri_trit file;
    TRI_TRY(tri_trit_open(path, ours.catch_sigbus, &file, error));
    return adopt(&file, &ours, model, error);
}

tritium_status tri_model_parse(const void *bytes, size_t size, const tritium_model_options *options,
                               tritium_model **model, tritium_error *error) {
    *model = NULL;
    tritium_model_options ours = TRITIUM_INIT(tritium_model_options);
    TRI_TRY(tri_struct_import(&ours, sizeof ours, options, error));
    tri_trit file;
    TRI_TRY(tri_trit_parse(bytes, size, "the model", &file, error));
    return adopt(&file, &ours, model, error);
}

void tritium_model_close(tritium_model *model) {
    if (!model) return;
    tritium_tokenizer_close(model->tokenizer);
    free(model->watch);
    tri_weights_free(&model->weights);
    tri_trit_close(&model->file);
    free(model);
}

bool tri_model_think_tags(const tritium_model *model, tritium_token *open, tritium_token *close) {
    if (!model->tokenizer) return false;
    *open = tri_token_named(model->tokenizer, "<think>");
    *close = tri_token_named(model->tokenizer, "</think>");
    return (size_t)*open < model->config.vocab && (size_t)*close < model->config.vocab;
}

bool tri_model_reasons(const tritium_model *model) {
    tritium_token open, close;
    return tri_model_think_tags(model, &open, &close);
}

void tritium_model_describe(const tritium_model *model, tritium_model_info *info) {
    const tri_config *config = &model->config;
    const tritium_model_info ours = {.size = sizeof ours,
                                     .family = config->family,
                                     .vocab_size = (uint32_t)config->vocab,
                                     .context_length = (uint32_t)config->context,
                                     .layers = (uint32_t)config->layers,
                                     .hidden_size = (uint32_t)config->hidden,
                                     .file_bytes = model->file.size,
                                     .embedding_size = config->embeds ? config->hidden : 0,
                                     .reasons = tri_model_reasons(model)};
    tri_struct_export(info, &ours, sizeof ours);
}

const tritium_tokenizer *tritium_model_tokenizer(const tritium_model *model) {
    return model->tokenizer;
}
