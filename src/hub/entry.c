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

static const char KEEP[] = "keep_downloads";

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

static void note_waiting(const char *path, const tri_job *job) {
    tri_job_notice(job, "Waiting for another process that is at work on this model");
    char *claims = tri_format("%s" TRI_CLAIMS, path);
    if (claims && tri_file_stat(claims).kind == TRI_FOLDER)
        tri_job_notice(job, "If no machine has such a process, remove %s", claims);
    free(claims);
}

// Polled, so that the wait can be cancelled.
static tritium_status wait_for_lock(const char *path, const tri_job *job, tri_lock **lock,
                                    tritium_error *error) {
    for (bool first = true;; first = false) {
        TRI_TRY(tri_lock_acquire(path, false, lock, error));
        if (*lock) return TRITIUM_OK;
        if (first) note_waiting(path, job);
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
    TRI_TRY(tri_trit_open(entry->model_path, true, &file, error));
    snprintf(stamp->text, sizeof stamp->text, "%016llx", (unsigned long long)file.checksum);
    tri_trit_close(&file);
    return TRITIUM_OK;
}

bool tri_entry_is_intact(const tri_entry *entry) {
    tri_stamp checksum;
    return stamp_model(entry, &checksum, NULL) == TRITIUM_OK &&
           strcmp(checksum.text, tri_entry_field(entry, "checksum")) == 0;
}

bool tri_entry_is_current(const tri_entry *entry) {
    return strcmp(tri_entry_field(entry, "converter"), tri_converter_digest) == 0 &&
           tri_entry_is_intact(entry);
}

bool tri_entry_keeps_downloads(const tri_entry *entry) {
    return json_is_true(tri_json_member(entry->record, KEEP));
}

// NOLINTNEXTLINE(misc-no-recursion): no deeper than a path is long
static uint64_t bytes_in(const char *folder, const char *name) {
    char *path = tri_path_join(folder, name);
    const tri_file_info info =
        path && !tri_file_is_link(path) ? tri_file_stat(path) : (tri_file_info){0};
    uint64_t bytes = info.kind == TRI_REGULAR ? info.size : 0;
    tri_listing inside = {0};
    if (info.kind == TRI_FOLDER) tri_folder_list(path, &inside, NULL);
    for (size_t i = 0; i < inside.count; i++) bytes += bytes_in(path, inside.names[i]);
    tri_listing_free(&inside);
    free(path);
    return bytes;
}

uint64_t tri_entry_bytes(const tri_entry *entry) {
    return bytes_in(entry->folder, ".");
}

bool tri_entry_has_downloads(const tri_entry *entry) {
    return bytes_in(entry->folder, TRI_ENTRY_BLOBS) || bytes_in(entry->folder, TRI_ENTRY_SOURCE) ||
           bytes_in(entry->folder, TRI_ENTRY_STAGING);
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
                        json_pack("{ss so ss ss ss sb}", "name", tri_entry_field(entry, "name"),
                                  download ? "download" : "source",
                                  path_as_json(download ? download : source), "stamp", stamp->text,
                                  "converter", tri_converter_digest, "checksum", checksum.text,
                                  KEEP, tri_entry_keeps_downloads(entry)),
                        error);
}

tritium_status tri_entry_keep_downloads(tri_entry *entry, tritium_error *error) {
    if (json_object_set_new(entry->record, KEEP, json_true()))
        return TRI_NO_MEMORY(error, "the cache's record");
    return write_record(entry, json_incref(entry->record), error);
}

// Whatever a failure or a kill leaves is removed at the next pull. `source` is renamed first, so
// that a part of it is never converted.
void tri_entry_drop_downloads(const tri_entry *entry) {
    char *source = tri_path_join(entry->folder, TRI_ENTRY_SOURCE);
    char *staging = tri_path_join(entry->folder, TRI_ENTRY_STAGING);
    char *blobs = tri_path_join(entry->folder, TRI_ENTRY_BLOBS);
    if (source && staging && blobs && tri_file_remove(staging, NULL) == TRITIUM_OK &&
        (tri_file_stat(source).kind == TRI_MISSING ||
         tri_file_rename(source, staging, NULL) == TRITIUM_OK)) {
        tri_file_remove(staging, NULL);
        tri_file_remove(blobs, NULL);
    }
    free(blobs);
    free(staging);
    free(source);
}
