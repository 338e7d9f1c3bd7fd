// A whole file, mapped read-only.
#pragma once

#include "tritium.h"

typedef struct tri_mapping {
    const uint8_t *data; // NULL for an empty file
    size_t size;
} tri_mapping;

// The error names the path.
tritium_status tri_mapping_open(const char *path, tri_mapping *mapping, tritium_error *error);

// Accepts a zeroed mapping.
void tri_mapping_close(tri_mapping *mapping);

// Hints for a part of a mapping: it will be read soon; it has been read and may leave the process.
void tri_mapping_load(const void *bytes, size_t size);
void tri_mapping_release(const void *bytes, size_t size);
