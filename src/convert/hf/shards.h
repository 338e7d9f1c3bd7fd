// The safetensors of a folder, whether one file or many, as one list of tensors.
#pragma once

#include "convert/inputs.h"
#include "convert/safetensors.h"

enum { TRI_MAX_SHARDS = 1024 };

typedef struct tri_shards {
    tri_inputs *inputs;
    tri_safetensors files[TRI_MAX_SHARDS];
    size_t file_count;
    tri_safetensor *tensors; // of them all, sorted by name
    size_t count;
} tri_shards;

// Fills zeroed `shards`. Close them even after a failure.
tritium_status tri_shards_open(tri_inputs *inputs, const char *folder, tri_shards *shards,
                               tritium_error *error);
void tri_shards_close(tri_shards *shards);

// NULL when there is none.
const tri_safetensor *tri_shards_find(const tri_shards *shards, const char *name);
