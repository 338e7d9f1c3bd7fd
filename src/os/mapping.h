// A whole file, mapped read-only.
#pragma once

#include "os/file.h"

typedef struct tri_mapping {
    const uint8_t *data; // NULL for an empty file
    size_t size;
    // The rest is for tri_mapping_open_watched.
    bool watched;
    intptr_t file;
    tri_file_info opened;        // the file as it was when mapped
    struct tri_bus_guard *guard; // see tri_mapping_catch_sigbus
} tri_mapping;

// The error names the path.
tritium_status tri_mapping_open(const char *path, tri_mapping *mapping, tritium_error *error);

// The same, but the file stays open, so that it can be examined under any later name or none.
tritium_status tri_mapping_open_watched(const char *path, tri_mapping *mapping,
                                        tritium_error *error);

// The watched file as it is now. TRI_MISSING if it cannot be examined, or a SIGBUS has been caught.
tri_file_info tri_mapping_stat(const tri_mapping *mapping);

// Turns a watched mapping into zeros when a read of it raises SIGBUS, as one past the end of a
// truncated file does. Windows never lets a mapped file be truncated.
tritium_status tri_mapping_catch_sigbus(tri_mapping *mapping, tritium_error *error);

// Accepts a zeroed mapping.
void tri_mapping_close(tri_mapping *mapping);

// Hints for a part of a mapping: it will be read soon; it has been read and may leave the process.
void tri_mapping_load(const void *bytes, size_t size);
void tri_mapping_release(const void *bytes, size_t size);
