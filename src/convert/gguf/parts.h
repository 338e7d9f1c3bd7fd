// A GGUF model on disk: one file, or the parts NAME-00001-of-0000N.gguf, each a GGUF file with some
// of the tensors. The first has the keys.
#pragma once

#include "convert/gguf/container.h"
#include "convert/inputs.h"

enum { TRI_GGUF_MAX_PARTS = 1024 };

// Maps the file and, if it is a part, all the others. `*whole` gets the keys and every part's
// tensors. Release it with tri_gguf_free, also after a failure.
tritium_status tri_gguf_open(tri_inputs *inputs, const char *path, tri_gguf *whole,
                             tritium_error *error);

// Refuses a file that is one part of a split model, for callers who cannot find the others.
tritium_status tri_gguf_require_whole(const tri_gguf *file, tritium_error *error);

// The path of the GGUF model in a folder that has no safetensors, or else NULL. Release with free.
tritium_status tri_gguf_find_in_folder(const char *folder, char **path, tritium_error *error);
