// Keeps a damaged or overwritten file from giving wrong results. See docs/format.md.
#pragma once

#include "format/trit.h"

// ---- Damage before the file is opened

// Checks P1 to P3. With `check_all` it also checks the large tensors' checksums, and records a pass
// in `checked_folder`; a file that has a record, and is unchanged, is then not read again. A record
// that cannot be written is no error.
tritium_status tri_check_weights(const tri_trit *file, const tritium_model_options *options,
                                 tritium_error *error);

// Records a file that has just been written, since the writer checks the same.
void tri_record_written(const char *path, const char *folder);

// ---- Changes while it is open. Threads may share a watch

typedef struct tri_watch tri_watch;

// `file` was opened from a path, and outlives the watch. Release `*watch` with free.
tritium_status tri_watch_create(const tri_trit *file, tri_watch **watch, tritium_error *error);

// Fails, from then on, once the file's bytes have changed. It costs one system call, unless the
// file's times have moved: then the checksums decide. Accepts NULL.
tritium_status tri_watch_check(tri_watch *watch, tritium_error *error);

// Returns the status of a read of the file, unless the file has changed meanwhile. The change is
// then the error, whether the read failed or succeeded.
tritium_status tri_watch_confirm(tri_watch *watch, tritium_status status, tritium_error *error);

// For a mapping that has been replaced by a copy, after which the file no longer matters.
void tri_watch_stop(tri_watch *watch);
