// A file of the repository, on this machine and checked.
#pragma once

#include "hub/remote/api.h"

// Looks in the folder `blobs`, then in the Hugging Face cache, and otherwise downloads into
// `blobs`, going on from any earlier attempt. Release `*path`, which is absolute, with free.
tritium_status tri_blob_obtain(tri_repository *repository, const tri_remote_file *file,
                               const char *blobs, char **path, tritium_error *error);

// How much of a file of known size is in those places already, going by sizes alone.
uint64_t tri_blob_bytes_at_hand(const tri_repository *repository, const tri_remote_file *file,
                                const char *blobs);

bool tri_blob_has_checksum(const tri_remote_file *file);
