// What the names of a repository's GGUF files say: which holds the language model, and in which
// packing, or ternary tensor type.
#pragma once

#include "base/buffer.h"
#include "convert/gguf/file_names.h"

// Whether `tag`, in any case, is a whole word of the name: Q2_0 matches neither PQ2_0 nor Q2_0_g64.
bool tri_gguf_has_tag(const char *file, const char *tag);

// The types that a file's name may carry, in order of preference. NULL past the last.
const char *tri_gguf_packing(size_t index);

// About how large the converted model is for each byte of this file, by the packing in its name.
double tri_gguf_converted_ratio(const char *file);

// Start from {.tag = TAG}, where "" matches any, and call tri_gguf_consider for every file.
typedef struct tri_gguf_choice {
    const char *tag;
    const char *best;  // NULL while no file matches; of a split model, the first part
    const char *rival; // one that is as good, or NULL
} tri_gguf_choice;

void tri_gguf_consider(tri_gguf_choice *choice, const char *file);

// Adds the tag of a language model's file to a list with commas, unless it is there.
void tri_gguf_append_tag(tri_buffer *tags, const char *file);
