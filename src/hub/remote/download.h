// The three steps from a repository to a folder that can be converted.
#pragma once

#include "hub/remote/api.h"

// ---- The plan: which of the repository's files make up the model (plan.c)

typedef struct tri_plan {
    tri_remote_file *files; // release with free, after a failure too
    size_t count;
    bool is_gguf; // then the files are its parts, in order

    // The converted file has about `converted_ratio` times their bytes, and `converted_extra` more.
    // The estimate errs on the low side, so that a model that fits is not refused.
    double converted_ratio, converted_extra;
} tri_plan;

// Downloads the config and any shard index into `blobs`, and so refuses what it can before the
// weights are fetched.
tritium_status tri_plan_make(tri_repository *repository, const char *blobs, tri_plan *plan,
                             tritium_error *error);

// ---- Blobs: those files on this machine, checked, and named by their checksums (blob.c)

// Looks in the folder `blobs`, then in the Hugging Face cache, and otherwise downloads into
// `blobs`, resuming any earlier attempt. Release `*path`, which is absolute, with free.
tritium_status tri_blob_obtain(tri_repository *repository, const tri_remote_file *file,
                               const char *blobs, char **path, tritium_error *error);

// How much of a file of known size is in those places already, going by sizes alone.
uint64_t tri_blob_bytes_present(const tri_repository *repository, const tri_remote_file *file,
                                const char *blobs);

bool tri_blob_has_checksum(const tri_remote_file *file);

// ---- The source folder: the same files under their own names (source.c)
//
// They are links to the blobs. On a file system without links, such as exFAT, the blobs are moved.

// Makes the folder TRI_ENTRY_SOURCE in an entry's `folder`, downloading what is missing. It appears
// whole or not at all.
tritium_status tri_source_assemble(tri_repository *repository, const tri_plan *plan,
                                   const char *folder, tritium_error *error);
