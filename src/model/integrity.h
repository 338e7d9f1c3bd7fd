// Keeps a damaged or overwritten file from giving wrong results. See docs/format.md.
#pragma once

#include "format/trit.h"

// ---- Damage before the file is opened

// Checks P1 to P3. With `check_all` it also checks the large tensors' checksums, and a file that
// passes gets a marker in `checked_folder`. It is not read again for as long as it is unchanged. A
// marker that cannot be written is no error.
tritium_status tri_check_weights(const tri_trit *file, const tritium_model_options *options,
                                 tritium_error *error);

// Gives a marker to a file that has just been written, since the writer makes the same checks.
void tri_mark_checked(const char *path, const char *folder);

// ---- Changes while it is open, which a watch detects. Threads may share one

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
