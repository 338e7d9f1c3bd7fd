// What the name of a GGUF file says.
#pragma once

#include <stdbool.h>
#include <stddef.h>

bool tri_is_gguf_name(const char *file);

// Whether it is published beside a model, and is none itself: an image encoder, a draft model, or a
// KV cache's calibration.
bool tri_gguf_is_companion(const char *file);

// For NAME-00002-of-00003.gguf and its like, 2 and 3. For any other name, 1.
unsigned tri_gguf_part_number(const char *file);
unsigned tri_gguf_part_count(const char *file);

// Of a GGUF file's name, without the part's number and the extension.
size_t tri_gguf_stem_length(const char *file);

// The name of another part, from 1, of the same model. Release with free.
char *tri_gguf_part_name(const char *file, unsigned part);

// Whether both names are parts of one split model.
bool tri_gguf_same_model(const char *a, const char *b);
