// GGUF's tensor types: their names and sizes, and the values of those that are not ternary.
#pragma once

#include "convert/gguf/container.h"
#include "format/tensor.h"

enum {
    TRI_GGML_F32 = 0,
    TRI_GGML_F16 = 1,
    TRI_GGML_BF16 = 30,
    TRI_GGML_TQ1_0 = 34,
    TRI_GGML_TQ2_0 = 35,
    TRI_GGML_I2_S = 36,
    TRI_GGML_Q1_0 = 41,
    TRI_GGML_Q2_0 = 42,
    TRI_GGML_PQ2_0 = 142,
    TRI_GGML_PTQ1_0 = 143,
};

enum { TRI_I2_S_TRAILER = 32 }; // after the last block: the tensor's f32 scale, then filler

typedef enum tri_gguf_class {
    TRI_GGUF_UNREAD, // unsupported; listed so that errors can name it
    TRI_GGUF_FLOAT,
    TRI_GGUF_QUANTISED,
    TRI_GGUF_TERNARY,
} tri_gguf_class;

typedef struct tri_gguf_type {
    const char *name;
    uint32_t id;
    tri_gguf_class class;
    size_t block_weights, block_bytes;
    tri_dtype dtype;                                    // what it becomes in a .trit file
    void (*widen)(const uint8_t *block, float *values); // TRI_GGUF_QUANTISED only
} tri_gguf_type;

// NULL for an unknown id.
const tri_gguf_type *tri_gguf_type_by_id(uint32_t id);
const tri_gguf_type *tri_gguf_float_type(tri_dtype dtype);

// Q2_0 has groups of 64, but had groups of 128 under the same id. Only the tensors' sizes tell.
const tri_gguf_type *tri_gguf_q2_0_of(const tri_gguf *file);

// Refuses a shape that is not made of whole blocks. Only I2_S's may straddle rows.
tritium_status tri_gguf_tensor_bytes(const tri_gguf_type *type, const char *name, uint64_t rows,
                                     uint64_t cols, uint64_t *bytes, tritium_error *error);

// The bytes before the block that holds weight `index` of the flattened tensor.
static inline size_t tri_gguf_block_offset(const tri_gguf_type *type, size_t index) {
    return index / type->block_weights * type->block_bytes;
}
