#include "server/models.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/string.h"
#include "os/thread.h"

typedef struct entry {
    tri_model_source source;
    tri_mutex *loading;
    atomic_bool loaded;
    tri_served_model model;
} entry;

struct tri_models {
    size_t count;
    entry entries[];
};

static tritium_status open_model(entry *at, size_t index, tritium_error *error) {
    tri_served_model *model = &at->model;
    *model = (tri_served_model){.name = at->source.name, .index = index};
    TRI_TRY(at->source.open(at->source.context, model, error));
    tritium_model_info info = TRITIUM_INIT(tritium_model_info);
    tritium_model_describe(model->weights, &info);
    model->tokenizer = tritium_model_tokenizer(model->weights);
    model->reasons = info.reasons;
    model->embeds = info.embedding_size > 0;
    model->vocab_size = info.vocab_size;
    model->context_length =
        model->engine.context_length ? model->engine.context_length : info.context_length;
    atomic_store(&at->loaded, true);
    return TRITIUM_OK;
}

static tritium_status add_entries(tri_models *models, const tri_model_source *sources, size_t count,
                                  tritium_error *error) {
    while (models->count < count) {
        entry *at = &models->entries[models->count];
        at->source = sources[models->count++];
        at->loading = tri_mutex_create();
        if (!at->loading) return TRI_NO_MEMORY(error, "the list of models");
    }
    return count == 1 ? open_model(models->entries, 0, error) : TRITIUM_OK;
}

tritium_status tri_models_create(const tri_model_source *sources, size_t count, tri_models **models,
                                 tritium_error *error) {
    *models = tri_alloc(1, sizeof **models + count * sizeof(entry));
    if (!*models) return TRI_NO_MEMORY(error, "the list of models");
    return add_entries(*models, sources, count, error);
}

void tri_models_destroy(tri_models *models) {
    for (size_t i = 0; models && i < models->count; i++)
        tri_mutex_destroy(models->entries[i].loading);
    free(models);
}

size_t tri_models_count(const tri_models *models) {
    return models->count;
}

tri_model_listing tri_models_list(tri_models *models, size_t index) {
    entry *at = &models->entries[index];
    const tri_served_model *model = atomic_load(&at->loaded) ? &at->model : NULL;
    return (tri_model_listing){.name = at->source.name,
                               .file_bytes = at->source.file_bytes,
                               .context_length = model ? model->context_length : 0,
                               .loaded = model};
}

// Ollama's clients add a tag.
static bool answers_to(const entry *at, const char *name) {
    if (!tri_starts_with(name, at->source.name)) return false;
    const char *tag = name + strlen(at->source.name);
    return !tag[0] || strcmp(tag, ":latest") == 0;
}

bool tri_models_find(const tri_models *models, const char *name, size_t *index, tri_fault *fault) {
    *index = 0;
    if (models->count == 1 || !name || !name[0]) return true;
    for (; *index < models->count; ++*index)
        if (answers_to(&models->entries[*index], name)) return true;

    tri_buffer names = {0};
    for (size_t i = 0; i < models->count; i++)
        tri_buffer_printf(&names, i ? ", \"%s\"" : "\"%s\"", models->entries[i].source.name);
    if (names.failed)
        (void)TRI_EXHAUSTED(fault);
    else
        tri_fault_set(fault, 404, "model_not_found", "model",
                      "there is no model \"%.200s\"; this server has %s", name, names.data);
    tri_buffer_free(&names);
    return false;
}

bool tri_models_load(tri_models *models, size_t index, const tri_served_model **model,
                     tri_fault *fault) {
    entry *at = &models->entries[index];
    *model = &at->model;
    tritium_error error;
    tri_mutex_lock(at->loading);
    const tritium_status status =
        atomic_load(&at->loaded) ? TRITIUM_OK : open_model(at, index, &error);
    tri_mutex_unlock(at->loading);
    if (status == TRITIUM_OUT_OF_MEMORY) return TRI_EXHAUSTED(fault);
    // The cause names paths, which are not for clients to see.
    return status == TRITIUM_OK ||
           TRI_DENY(fault, 500, "model_not_loaded",
                    "the model \"%s\" cannot be loaded; the server's log says why",
                    at->source.name);
}
