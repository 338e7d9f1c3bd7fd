// The header of a safetensors file. Its tensors stay where they are, and need not be aligned.
#pragma once

#include "base/json.h"
#include "format/tensor.h"

enum { TRI_MAX_SAFETENSORS_HEADER = 100 * 1000 * 1000 };

typedef struct tri_safetensor {
    const char *name;
    const char *dtype; // as the file spells it: "BF16", "U8", ...
    tri_shape shape;   // a scalar has no dimensions
    const uint8_t *data;
    size_t size; // agrees with dtype and shape
} tri_safetensor;

typedef struct tri_safetensors {
    json_t *header;
    const json_t *metadata;  // NULL when there is none
    tri_safetensor *tensors; // sorted by name
    size_t count;
} tri_safetensors;

// `name` is for messages; `bytes` outlives `file`. Free `file` even after a failure.
tritium_status tri_safetensors_parse(const void *bytes, size_t size, const char *name,
                                     tri_safetensors *file, tritium_error *error);
void tri_safetensors_free(tri_safetensors *file);

// NULL when there is none.
const tri_safetensor *tri_safetensors_find(const tri_safetensors *file, const char *name);

// False unless the tensor is F32, BF16 or F16.
bool tri_safetensor_float_type(const tri_safetensor *tensor, tri_float_type *type);
