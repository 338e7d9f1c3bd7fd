// Decides which files of a repository make up the model.
#pragma once

#include "hub/remote/api.h"

typedef struct tri_plan {
    tri_remote_file *files; // release with free, after a failure too
    size_t count;
    bool is_gguf; // then the files are its parts, in order

    // The converted file has about this share of their bytes, and so many more. The estimate errs
    // on the low side, so that a model that fits is not refused.
    double converted_share, converted_extra;
} tri_plan;

// Downloads the config and any shard index into `blobs`, and so refuses what it can before the
// weights are fetched.
tritium_status tri_plan_make(tri_repository *repository, const char *blobs, tri_plan *plan,
                             tritium_error *error);
