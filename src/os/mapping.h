// A whole file, mapped read-only.
#pragma once

#include "os/file.h"

typedef struct tri_mapping {
    const uint8_t *data; // NULL for an empty file
    size_t size;
    struct tri_bus_guard *guard; // NULL unless SIGBUS is caught
    bool watched;                // the next two are for a watched mapping
    intptr_t file;
    tri_file_info opened; // the file as it was when mapped
} tri_mapping;

typedef struct tri_mapping_options {
    // Keeps the file open, so that it can be examined even after it is renamed or deleted.
    bool watched;
    // Reading past the end of a truncated file raises SIGBUS. With this, the whole mapping turns
    // into zeros instead. Windows never lets a mapped file be truncated.
    bool catch_sigbus;
} tri_mapping_options;

// The error names the path.
tritium_status tri_mapping_open(const char *path, tri_mapping *mapping, tritium_error *error);
tritium_status tri_mapping_open_with(const char *path, tri_mapping_options options,
                                     tri_mapping *mapping, tritium_error *error);

// Whether a SIGBUS has been caught in it.
bool tri_mapping_has_faulted(const tri_mapping *mapping);

// The watched file as it is now. TRI_MISSING if it cannot be examined, or a SIGBUS has been caught.
tri_file_info tri_mapping_stat(const tri_mapping *mapping);

// Appends all of it to `contents`, unless it has more than `limit` bytes. `path` is for messages.
tritium_status tri_mapping_copy(const tri_mapping *mapping, const char *path, size_t limit,
                                tri_buffer *contents, tritium_error *error);

// Accepts a zeroed mapping.
void tri_mapping_close(tri_mapping *mapping);

// Hints for a part of a mapping: it will be read soon; it has been read and may leave the process.
void tri_mapping_load(const void *bytes, size_t size);
void tri_mapping_release(const void *bytes, size_t size);
