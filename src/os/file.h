// Files and folders. Every error names the path and what the system said.
#pragma once

#include "base/buffer.h"

typedef enum tri_file_kind { TRI_MISSING, TRI_REGULAR, TRI_FOLDER, TRI_SPECIAL } tri_file_kind;

typedef struct tri_file_info {
    tri_file_kind kind; // of what a symbolic link leads to; TRI_MISSING when it cannot be reached
    uint64_t size;
    int64_t modified_ns;
    int64_t status_changed_ns; // unlike modified_ns, never kept by a copy; on Windows, its creation
    uint64_t inode;            // on Windows, its file index
} tri_file_info;

tri_file_info tri_file_stat(const char *path);

// Whether the two agree in kind, size and times. Any write to a file between them makes them
// differ.
bool tri_file_info_equal(tri_file_info a, tri_file_info b);

// The error for a file that has changed under its reader.
tritium_status tri_file_changed(const char *path, tritium_error *error);

bool tri_file_is_link(const char *path);

// Whether two paths lead to one file.
bool tri_file_same(const char *a, const char *b);

// Appends a whole regular file of at most `limit` bytes to `contents`.
tritium_status tri_file_read(const char *path, size_t limit, tri_buffer *contents,
                             tritium_error *error);

// Replaces `to` in one step.
tritium_status tri_file_rename(const char *from, const char *to, tritium_error *error);

// Removes a file, or a folder with all it holds. Follows no link. A missing path is not an error.
tritium_status tri_file_remove(const char *path, tritium_error *error);

// Makes `path` a symbolic link to `target`. Not on Windows.
tritium_status tri_link_make(const char *target, const char *path, tritium_error *error);

// The bytes that this user may still write to the file system that holds `path`; UINT64_MAX where
// the system does not say. Not on Windows.
uint64_t tri_disk_free(const char *path);

// Makes the folder and any missing parents.
tritium_status tri_folder_make(const char *path, tritium_error *error);

typedef struct tri_listing {
    char **names; // sorted, without "." and ".."
    size_t count;
} tri_listing;

// A missing folder is empty.
tritium_status tri_folder_list(const char *path, tri_listing *listing, tritium_error *error);
void tri_listing_free(tri_listing *listing);

// An advisory lock, which ends with the process at the latest. Its file exists only while held.
typedef struct tri_lock tri_lock;

// On a file system without locks, a folder with this ending stands for the lock on a path. One that
// a killed process of another machine has left must be removed by hand.
#define TRI_CLAIMS ".claims"

// Without `wait`, `*lock` is NULL when another holds it.
tritium_status tri_lock_acquire(const char *path, bool wait, tri_lock **lock, tritium_error *error);
void tri_lock_release(tri_lock *lock); // accepts NULL

// A file that appears whole or not at all. It grows as PATH.partial, which a later run takes over
// if this one is killed; a second writer meanwhile is refused. Writes are gathered into large ones.
typedef struct tri_output tri_output;

tritium_status tri_output_open(const char *path, tri_output **output, tritium_error *error);
tritium_status tri_output_write(tri_output *output, const void *bytes, size_t size,
                                tritium_error *error);
tritium_status tri_output_zeros(tri_output *output, size_t size, tritium_error *error);
uint64_t tri_output_size(const tri_output *output);

// Overwrites bytes that were already written.
tritium_status tri_output_patch(tri_output *output, uint64_t offset, const void *bytes, size_t size,
                                tritium_error *error);

// Releases `output`, which may be NULL. If `status` is TRITIUM_OK the file is synced and takes its
// name; otherwise it is removed. Returns the first failure.
tritium_status tri_output_close(tri_output *output, tritium_status status, tritium_error *error);

// A whole small file, in the same way.
tritium_status tri_file_write(const char *path, const void *bytes, size_t size,
                              tritium_error *error);

// A file that grows at its end, and keeps what was appended if the process is killed. A second
// writer meanwhile is refused.
typedef struct tri_journal tri_journal;

// Makes the file if need be, and changes nothing in it.
tritium_status tri_journal_open(const char *path, tri_journal **journal, tritium_error *error);

// Drops all but the first `size` bytes.
tritium_status tri_journal_keep(tri_journal *journal, uint64_t size, tritium_error *error);
tritium_status tri_journal_append(tri_journal *journal, const void *bytes, size_t size,
                                  tritium_error *error);

// Syncs and releases `journal`, which may be NULL. Returns the first failure, `status` included.
tritium_status tri_journal_close(tri_journal *journal, tritium_status status, tritium_error *error);
