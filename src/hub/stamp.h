// A stamp is a hash of the state of a source: when the source changes, so does the stamp.
#pragma once

#include "tritium.h"

typedef struct tri_stamp {
    char text[17];
} tri_stamp;

tri_stamp tri_stamp_bytes(const void *bytes, size_t size);

// Of a file, or of the model's files in a folder: their names, sizes, times and content.
tritium_status tri_stamp_path(const char *path, tri_stamp *stamp, tritium_error *error);
