// A GGUF model on disk: one file, or the parts NAME-00001-of-0000N.gguf, each a GGUF file with some
// of the tensors. The first has the keys.
#pragma once

#include "convert/gguf/container.h"
#include "os/mapping.h"

// Maps the file, and if it is a part, all of its siblings. Close `parts` even after a failure.
typedef struct tri_gguf_parts {
    tri_mapping *mappings;
    size_t count;
    tri_gguf file; // the keys, and every part's tensors
} tri_gguf_parts;

tritium_status tri_gguf_parts_open(const char *path, tri_gguf_parts *parts, tritium_error *error);
void tri_gguf_parts_close(tri_gguf_parts *parts);

// Refuses a parsed file that is a part, for callers who cannot find the others.
tritium_status tri_gguf_require_whole(const tri_gguf *file, tritium_error *error);

// The path of the GGUF model in a folder that has no safetensors, or else NULL. Release with free.
tritium_status tri_gguf_find_in_folder(const char *folder, char **path, tritium_error *error);
