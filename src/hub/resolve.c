// Brings a model into the cache, or finds it there.
#include <stdlib.h>
#include <string.h>

#include "base/string.h"
#include "format/trit.h"
#include "hub/cache.h"
#include "hub/entry.h"
#include "hub/hf_cache.h"
#include "hub/name.h"
#include "hub/remote/repository.h"
#include "hub/settings.h"
#include "os/path.h"

static bool is_trit(const char *path) {
    const tri_file_kind kind = tri_file_stat(path).kind;
    if (kind != TRI_REGULAR) return kind != TRI_FOLDER; // the reader will say what it is instead
    tri_mapping file = {0};
    const tri_mapping_options options = {.catch_sigbus = true};
    const bool begins_like_one = tri_mapping_open_with(path, options, &file, NULL) == TRITIUM_OK &&
                                 file.size >= 4 && memcmp(file.data, TRI_TRIT_MAGIC, 4) == 0;
    tri_mapping_close(&file);
    return begins_like_one || tri_ends_with(path, ".trit");
}

static bool is_up_to_date(const tri_entry *entry, const tri_stamp *stamp) {
    return strcmp(tri_entry_field(entry, "stamp"), stamp->text) == 0 && tri_entry_is_current(entry);
}

// After a failure the folder stays only if it has a model, or downloads worth resuming.
static void clean_up_after_failure(const tri_entry *entry, tritium_status failure) {
    if (!entry->lock || tri_file_stat(entry->model_path).kind != TRI_MISSING) return;
    if (failure == TRITIUM_UNSUPPORTED || !tri_entry_has_downloads(entry))
        tri_file_remove(entry->folder, NULL);
}

// ---- A folder or a file ----

static tritium_status update_local(tri_entry *entry, const char *name, const char *source,
                                   const tri_job *job, tritium_error *error) {
    tri_stamp stamp;
    TRI_TRY(tri_entry_open(entry, name, error));
    TRI_TRY(tri_stamp_path(source, &stamp, error));
    if (is_up_to_date(entry, &stamp)) return TRITIUM_OK;
    TRI_TRY(tri_entry_lock(entry, job, error));
    if (is_up_to_date(entry, &stamp)) return TRITIUM_OK;
    TRI_TRY(tri_entry_create(entry, name, error));
    return tri_entry_convert(entry, source, &stamp, job, error);
}

static tritium_status resolve_local(tri_entry *entry, const char *source, const tri_job *job,
                                    tritium_error *error) {
    char *name;
    TRI_TRY(tri_path_resolve(source, &name, error));
    const tritium_status status = update_local(entry, name, source, job, error);
    free(name);
    const tri_published_model *hidden = tri_published_named(source);
    if (status != TRITIUM_OK && hidden)
        tri_error_prefix(error, "%s is a path here, so it does not stand for %s", source,
                         hidden->repo);
    return status;
}

// ---- A hub name ----

static bool has_source(const tri_entry *entry) {
    char *source = tri_entry_source(entry);
    const bool exists = source && tri_file_stat(source).kind != TRI_MISSING;
    free(source);
    return exists;
}

// A model that another version converted is used as it is, unless it can be converted again without
// a download.
static bool is_ready(const tri_entry *entry) {
    return tri_entry_is_current(entry) || (!has_source(entry) && tri_entry_is_intact(entry));
}

// From the files of the last conversion. An update that was killed may have replaced them, so
// their stamp counts as unknown.
static tritium_status convert_again(tri_entry *entry, const tri_job *job, tritium_error *error) {
    char *source = tri_entry_source(entry);
    const tritium_status status =
        source ? tri_entry_convert(entry, source, &(tri_stamp){""}, job, error)
               : TRI_NO_MEMORY(error, "a path");
    free(source);
    return status;
}

// Whether the entry has a model, or can make one, without the hub. If converting failed, `cause`
// says why.
static bool use_entry_offline(tri_entry *entry, const tri_job *job, tritium_error *cause) {
    if (is_ready(entry)) return true;
    if (!has_source(entry)) return false;
    if (convert_again(entry, job, cause) == TRITIUM_OK) return true;
    if (cause->status == TRITIUM_CANCELLED || !tri_entry_is_intact(entry)) return false;
    tri_job_notice(job, "Using an earlier version's conversion, since a new one failed: %s",
                   cause->message);
    return true;
}

// `error` already says why the hub cannot be asked, and is returned if neither cache has the model.
static tritium_status fall_back_to_caches(tri_entry *entry, const tri_hub_name *name,
                                          tritium_status failure, const tri_job *job,
                                          tritium_error *error) {
    tritium_error cause = {0};
    if (use_entry_offline(entry, job, &cause)) {
        tri_job_notice(job, "Using the cached copy: %s", error->message);
        return TRITIUM_OK;
    }
    char *snapshot = tri_hf_cache_snapshot(name);
    if (!snapshot && cause.status != TRITIUM_OK)
        return TRI_FAIL(error, cause.status, "cannot convert the cached %s again: %s", name->text,
                        cause.message);
    if (!snapshot) {
        tri_error_prefix(error, "%s is neither a path nor in the cache", name->text);
        return failure;
    }
    tri_job_notice(job, "Using the Hugging Face cache's copy: %s", error->message);
    tri_stamp stamp;
    tritium_status status = tri_stamp_path(snapshot, &stamp, error);
    if (status == TRITIUM_OK) status = tri_entry_convert(entry, snapshot, &stamp, job, error);
    free(snapshot);
    return status;
}

static tritium_status ask_the_hub(tri_fetch *fetch, tritium_error *error) {
    fetch->unavailable = true;
    if (tri_hub_is_offline())
        return TRI_FAIL(error, TRITIUM_IO_ERROR, "HF_HUB_OFFLINE is set, so the hub is not asked");
#ifdef TRITIUM_HAS_HUB
    return tri_repository_fetch(fetch, error);
#else
    return TRI_FAIL(error, TRITIUM_UNSUPPORTED,
                    "this build cannot download; build with `make CMAKE_FLAGS=-DTRITIUM_HUB=ON`");
#endif
}

static void note_up_to_date(const tri_entry *entry, const char *name, const tri_job *job) {
    tri_job_notice(job, "%s is up to date", name);
    if (!tri_entry_is_current(entry))
        tri_job_notice(job, "Another version of Tritium converted it. To have this one do so, "
                            "`tritium rm` it and pull it again");
}

static tritium_status update_from_hub(tri_entry *entry, const tri_hub_name *name,
                                      const tri_job *job, tritium_error *error) {
    const bool keep = tri_entry_keeps_downloads(entry);
    const bool complete = is_ready(entry) && (!keep || has_source(entry));
    tri_fetch fetch = {.name = name,
                       .folder = entry->folder,
                       .known_stamp = complete ? tri_entry_field(entry, "stamp") : "",
                       .job = job};
    tritium_status status = ask_the_hub(&fetch, error);
    if (status != TRITIUM_OK && fetch.unavailable)
        return fall_back_to_caches(entry, name, status, job, error);
    if (status == TRITIUM_OK && fetch.source)
        status = tri_entry_convert(entry, fetch.source, &fetch.stamp, job, error);
    else if (status == TRITIUM_OK)
        note_up_to_date(entry, name->text, job);
    if (status == TRITIUM_OK && !keep) tri_entry_drop_downloads(entry);
    if (status != TRITIUM_OK) tri_error_prefix(error, "%s", name->text);
    free(fetch.source);
    return status;
}

static tritium_status resolve_hub(tri_entry *entry, const char *model, tri_freshness freshness,
                                  const tri_job *job, tritium_error *error) {
    tri_hub_name name;
    TRI_TRY(tri_hub_name_parse(model, &name, error));
    TRI_TRY(tri_entry_open(entry, name.text, error));
    if (freshness == TRI_KEEP_CACHED && is_ready(entry)) return TRITIUM_OK;
    const tritium_status locked = tri_entry_lock(entry, job, error);
    // A read-only cache cannot be updated, so its model is used as it is.
    if (locked == TRITIUM_IO_ERROR && freshness == TRI_KEEP_CACHED && tri_entry_is_intact(entry))
        return TRITIUM_OK;
    TRI_TRY(locked);
    TRI_TRY(tri_entry_create(entry, name.text, error));
    if (freshness == TRI_KEEP_CACHED && use_entry_offline(entry, job, &(tritium_error){0}))
        return TRITIUM_OK;
    if (freshness == TRI_ASK_AND_KEEP_DOWNLOADS) TRI_TRY(tri_entry_keep_downloads(entry, error));
    return update_from_hub(entry, &name, job, error);
}

tritium_status tri_cache_resolve(const char *model, tri_freshness freshness,
                                 const tritium_convert_options *options, char **path,
                                 tritium_error *error) {
    const bool local = tri_file_stat(model).kind != TRI_MISSING;
    if (local && is_trit(model)) {
        *path = tri_format("%s", model);
        return *path ? TRITIUM_OK : TRI_NO_MEMORY(error, "a path");
    }
    const tri_job job = {.options = *options};
    tri_entry entry = {0};
    const tritium_status status = local ? resolve_local(&entry, model, &job, error)
                                        : resolve_hub(&entry, model, freshness, &job, error);
    if (status == TRITIUM_OK) {
        *path = entry.model_path;
        entry.model_path = NULL;
    } else {
        clean_up_after_failure(&entry, status);
    }
    tri_entry_close(&entry);
    return status;
}
