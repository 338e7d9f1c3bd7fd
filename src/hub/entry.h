// One model's folder in the cache:
//
//   model.trit    the model
//   entry.json    its name, and what it was converted from and by
//   blobs/        files from the hub, named by their checksums
//   source/       the same under their own names; it is staging/ until it is complete
//
// The last two are removed once the model is converted, unless the user has asked to keep them.
//
// Nothing in it holds the folder's own path, so the cache can be moved.
//
// The first two are each replaced in one step, and entry.json, the record, holds the model's
// checksum. So wherever a writer is killed, a mismatch between them is detected. Writers hold the
// lock; readers need none.
#pragma once

#include "base/json.h"
#include "convert/job.h"
#include "hub/stamp.h"
#include "os/file.h"

#define TRI_ENTRY_BLOBS "blobs"
#define TRI_ENTRY_SOURCE "source"
#define TRI_ENTRY_STAGING "staging"

typedef struct tri_entry {
    char *folder, *model_path;
    json_t *record; // NULL when there is none that can be read
    tri_lock *lock;
} tri_entry;

// The folder that holds all entries. Release `*folder` with free.
tritium_status tri_entries_folder(char **folder, tritium_error *error);

// `name` is a hub name or an absolute path. Creates nothing. Close the entry after a failure too.
tritium_status tri_entry_open(tri_entry *entry, const char *name, tritium_error *error);

// The same, by the name of its folder.
tritium_status tri_entry_open_folder(tri_entry *entry, const char *folder_name,
                                     tritium_error *error);
void tri_entry_close(tri_entry *entry);

// Waits for any other writer, then reads the record again.
tritium_status tri_entry_lock(tri_entry *entry, const tri_job *job, tritium_error *error);

// A string field of the record, or "": "name", "stamp", "converter" or "checksum".
const char *tri_entry_field(const tri_entry *entry, const char *key);

// What the model was last converted from, or "". NULL when memory runs out. Release with free.
char *tri_entry_source(const tri_entry *entry);

// Intact: the model is the one that the record describes. Current: this converter made it, too.
bool tri_entry_is_intact(const tri_entry *entry);
bool tri_entry_is_current(const tri_entry *entry);

bool tri_entry_keeps_downloads(const tri_entry *entry);

// On disk, downloads included. What a link leads to does not count.
uint64_t tri_entry_bytes(const tri_entry *entry);

// Whether there are files from the hub, whole or not.
bool tri_entry_has_downloads(const tri_entry *entry);

// The rest need the lock.

// Makes the folder, and records the name if it is new.
tritium_status tri_entry_create(tri_entry *entry, const char *name, tritium_error *error);

tritium_status tri_entry_convert(tri_entry *entry, const char *source, const tri_stamp *stamp,
                                 const tri_job *job, tritium_error *error);

// Records that the downloads are to be kept, for as long as the entry lasts.
tritium_status tri_entry_keep_downloads(tri_entry *entry, tritium_error *error);
void tri_entry_drop_downloads(const tri_entry *entry);
