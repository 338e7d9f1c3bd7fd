#include "hub/entry.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/string.h"
#include "format/trit.h"
#include "hub/settings.h"
#include "os/clock.h"
#include "os/path.h"
#include "text/stream.h"

extern const char tri_converter_digest[]; // written by Digest.cmake

enum { MAX_RECORD = 64 << 10, MAX_LABEL = 64 };
static const double LOCK_POLL_SECONDS = 0.05;

tritium_status tri_entries_folder(char **folder, tritium_error *error) {
    char *cache;
    TRI_TRY(tri_cache_folder(&cache, error));
    *folder = tri_path_join(cache, "models");
    free(cache);
    return *folder ? TRITIUM_OK : TRI_NO_MEMORY(error, "a path");
}

// A record that cannot be read is no error: the model is converted again.
static void read_record(tri_entry *entry) {
    json_decref(entry->record);
    entry->record = NULL;
    char *path = tri_path_join(entry->folder, "entry.json");
    tri_buffer text = {0};
    if (path && tri_file_read(path, MAX_RECORD, &text, NULL) == TRITIUM_OK &&
        tri_json_parse(text.data, text.size, path, &entry->record, NULL) != TRITIUM_OK)
        entry->record = NULL;
    tri_buffer_free(&text);
    free(path);
}

static tritium_status write_record(tri_entry *entry, json_t *record, tritium_error *error) {
    json_decref(entry->record);
    entry->record = record;
    char *path = tri_path_join(entry->folder, "entry.json");
    char *text = record ? json_dumps(record, JSON_INDENT(2)) : NULL;
    const tritium_status status = path && text ? tri_file_write(path, text, strlen(text), error)
                                               : TRI_NO_MEMORY(error, "the cache's record");
    free(text);
    free(path);
    return status;
}

tritium_status tri_entry_open_folder(tri_entry *entry, const char *folder_name,
                                     tritium_error *error) {
    *entry = (tri_entry){0};
    char *entries;
    TRI_TRY(tri_entries_folder(&entries, error));
    entry->folder = tri_path_join(entries, folder_name);
    free(entries);
    entry->model_path = entry->folder ? tri_path_join(entry->folder, "model.trit") : NULL;
    if (!entry->model_path) return TRI_NO_MEMORY(error, "a path");
    read_record(entry);
    return TRITIUM_OK;
}

// The folder is called LABEL-HASH. The label is for people; the hash keeps names apart.
tritium_status tri_entry_open(tri_entry *entry, const char *name, tritium_error *error) {
    char label[MAX_LABEL + 1], folder_name[sizeof label + sizeof(tri_stamp)];
    snprintf(label, sizeof label, "%s", tri_path_name(name));
    for (char *c = label; *c; c++)
        if (!isalnum((unsigned char)*c) && *c != '-' && (*c != '.' || c == label)) *c = '_';
    snprintf(folder_name, sizeof folder_name, "%s-%s", label,
             tri_stamp_bytes(name, strlen(name)).text);
    return tri_entry_open_folder(entry, folder_name, error);
}

void tri_entry_close(tri_entry *entry) {
    tri_lock_release(entry->lock);
    json_decref(entry->record);
    free(entry->model_path);
    free(entry->folder);
    *entry = (tri_entry){0};
}

// Polled, so that the wait can be cancelled.
static tritium_status wait_for_lock(const char *path, const tri_job *job, tri_lock **lock,
                                    tritium_error *error) {
    for (bool first = true;; first = false) {
        TRI_TRY(tri_lock_acquire(path, false, lock, error));
        if (*lock) return TRITIUM_OK;
        if (first) tri_job_notice(job, "Waiting for another process that is at work on this model");
        TRI_TRY(tri_job_progress(job, "waiting", 0, 0, error));
        tri_sleep(LOCK_POLL_SECONDS);
    }
}

tritium_status tri_entry_lock(tri_entry *entry, const tri_job *job, tritium_error *error) {
    char *entries = tri_path_parent(entry->folder), *path = tri_format("%s.lock", entry->folder);
    tritium_status status =
        entries && path ? tri_folder_make(entries, error) : TRI_NO_MEMORY(error, "a path");
    if (status == TRITIUM_OK) status = wait_for_lock(path, job, &entry->lock, error);
    if (status == TRITIUM_IO_ERROR)
        tri_error_prefix(error, "cannot use the cache (TRITIUM_CACHE moves it)");
    if (status == TRITIUM_OK) read_record(entry);
    free(path);
    free(entries);
    return status;
}

const char *tri_entry_field(const tri_entry *entry, const char *key) {
    const char *value = json_string_value(tri_json_member(entry->record, key));
    return value ? value : "";
}

// The header's checksum covers those of all the tensors.
static tritium_status stamp_model(const tri_entry *entry, tri_stamp *stamp, tritium_error *error) {
    tri_trit file;
    TRI_TRY(tri_trit_open(entry->model_path, &file, error));
    snprintf(stamp->text, sizeof stamp->text, "%016llx", (unsigned long long)file.checksum);
    tri_trit_close(&file);
    return TRITIUM_OK;
}

bool tri_entry_is_whole(const tri_entry *entry) {
    tri_stamp checksum;
    return stamp_model(entry, &checksum, NULL) == TRITIUM_OK &&
           strcmp(checksum.text, tri_entry_field(entry, "checksum")) == 0;
}

bool tri_entry_is_current(const tri_entry *entry) {
    return strcmp(tri_entry_field(entry, "converter"), tri_converter_digest) == 0 &&
           tri_entry_is_whole(entry);
}

// A path may hold any bytes, and JSON may not.
static json_t *path_as_json(const char *path) {
    tri_buffer text = {0};
    tri_utf8_append_lossy(&text, path, strlen(path));
    json_t *string = text.failed ? NULL : json_string(text.data);
    tri_buffer_free(&text);
    return string;
}

tritium_status tri_entry_create(tri_entry *entry, const char *name, tritium_error *error) {
    TRI_TRY(tri_folder_make(entry->folder, error));
    if (*tri_entry_field(entry, "name")) return TRITIUM_OK;
    return write_record(entry, json_pack("{so}", "name", path_as_json(name)), error);
}

char *tri_entry_source(const tri_entry *entry) {
    const char *download = tri_entry_field(entry, "download");
    return *download ? tri_path_join(entry->folder, download)
                     : tri_format("%s", tri_entry_field(entry, "source"));
}

// The rest of a path within the entry's folder, or NULL.
static const char *within_folder(const tri_entry *entry, const char *path) {
    const size_t length = strlen(entry->folder);
    return tri_starts_with(path, entry->folder) && path[length] == '/' ? path + length + 1 : NULL;
}

tritium_status tri_entry_convert(tri_entry *entry, const char *source, const tri_stamp *stamp,
                                 const tri_job *job, tritium_error *error) {
    tri_stamp checksum;
    TRI_TRY(tritium_convert(source, entry->model_path, &job->options, error));
    TRI_TRY(stamp_model(entry, &checksum, error));
    tri_job_notice(job, "Converted %s into the cache", tri_entry_field(entry, "name"));
    const char *download = within_folder(entry, source);
    return write_record(entry,
                        json_pack("{ss so ss ss ss}", "name", tri_entry_field(entry, "name"),
                                  download ? "download" : "source",
                                  path_as_json(download ? download : source), "stamp", stamp->text,
                                  "converter", tri_converter_digest, "checksum", checksum.text),
                        error);
}
