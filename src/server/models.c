#include "server/models.h"

#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/string.h"
#include "model/model.h"
#include "os/lease.h"
#include "os/thread.h"

typedef struct entry {
    tri_model_source source;
    tri_mutex *loading;
    atomic_bool loaded;
    tri_served_model model;
    tri_lease lease;
} entry;

struct tri_models {
    void (*notice)(const char *message); // may be NULL
    size_t count;
    entry entries[];
};

// ---- Their files. The library finds a change once it is made; a lease tells of it beforehand ----

static void report_file(const tri_models *models, const entry *at, const char *before,
                        const char *after) {
    if (!models->notice) return;
    char message[1024];
    snprintf(message, sizeof message, "%s%.800s%s", before, at->model.weights->file.path, after);
    models->notice(message);
}

static void take_lease(const tri_models *models, entry *at) {
    at->lease = tri_lease_take(&at->model.weights->file.mapping);
    if (at->lease == TRI_LEASE_WRITER)
        report_file(models, at, "Warning: another program has ",
                    " open for writing. If it changes the file, this one will stop.");
}

static tritium_status check_files(const tri_models *models, entry *at, tritium_error *error) {
    const tritium_model *model = at->model.weights, *draft = at->model.engine.draft_model;
    const tri_mapping *mapping = &model->file.mapping;
    if (draft) TRI_TRY(tri_watch_check(draft->watch, error));
    if (at->lease != TRI_LEASE_HELD || !tri_lease_has_waiting_writer(mapping))
        return tri_watch_check(model->watch, error);
    // The system lets the writer in after a time, which may have run out during the copy.
    TRI_TRY(tri_watch_confirm(model->watch, tri_lease_detach(mapping, error), error));
    tri_watch_stop(model->watch);
    report_file(models, at, "",
                " is being overwritten. The old model is now served from memory; restart to serve "
                "the new one.");
    tri_lease_release(mapping);
    at->lease = TRI_LEASE_NONE;
    return TRITIUM_OK;
}

tritium_status tri_models_check_files(tri_models *models, tritium_error *error) {
    for (entry *at = models->entries; at < models->entries + models->count; at++)
        if (atomic_load(&at->loaded)) TRI_TRY(check_files(models, at, error));
    return TRITIUM_OK;
}

// ---- The list ----

static tritium_status open_model(tri_models *models, size_t index, tritium_error *error) {
    entry *at = &models->entries[index];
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
    if (at->source.takes_lease) take_lease(models, at);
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
    return count == 1 ? open_model(models, 0, error) : TRITIUM_OK;
}

tritium_status tri_models_create(const tri_model_source *sources, size_t count,
                                 void (*notice)(const char *message), tri_models **models,
                                 tritium_error *error) {
    *models = tri_alloc(1, sizeof **models + count * sizeof(entry));
    if (!*models) return TRI_NO_MEMORY(error, "the list of models");
    (*models)->notice = notice;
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
        (void)TRI_DENY_NO_MEMORY(fault);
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
        atomic_load(&at->loaded) ? TRITIUM_OK : open_model(models, index, &error);
    tri_mutex_unlock(at->loading);
    if (status == TRITIUM_OUT_OF_MEMORY) return TRI_DENY_NO_MEMORY(fault);
    // The cause names paths, which are not for clients to see.
    return status == TRITIUM_OK ||
           TRI_DENY(fault, 500, "model_not_loaded",
                    "the model \"%s\" cannot be loaded; the server's log says why",
                    at->source.name);
}
