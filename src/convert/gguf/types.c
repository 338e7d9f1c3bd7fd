#include "convert/gguf/types.h"

#include <inttypes.h>

#include "base/error.h"

static float f16_at(const uint8_t *bytes) {
    return tri_float_at(bytes, TRI_F16, 0);
}

// An f16 scale, then 32 signed bytes.
static void widen_q8_0(const uint8_t *block, float *values) {
    const float scale = f16_at(block);
    for (size_t i = 0; i < 32; i++) values[i] = scale * (float)(int8_t)block[2 + i];
}

// An f16 scale, then 32 nibbles that index a table: the low ones first.
static void widen_iq4_nl(const uint8_t *block, float *values) {
    static const float LEVELS[16] = {-127, -104, -83, -65, -49, -35, -22, -10,
                                     1,    13,   25,  38,  53,  69,  89,  113};
    const float scale = f16_at(block);
    for (size_t i = 0; i < 32; i++)
        values[i] = scale * LEVELS[block[2 + i % 16] >> i / 16 * 4 & 15];
}

// Q4_K keeps eight 6-bit scales (`which` 0) and eight 6-bit minima (1) in twelve bytes.
static float q4_k_factor(const uint8_t *packed, size_t which, size_t group) {
    const uint8_t shared = packed[4 * which + group % 4];
    if (group < 4) return (float)(shared & 63);
    return (float)((packed[4 + group] >> 4 * which & 15) | shared >> 6 << 4);
}

// Two f16 units, the factors, then eight groups of 32 nibbles; a pair of groups shares 32 bytes.
static void widen_q4_k(const uint8_t *block, float *values) {
    for (size_t group = 0; group < 8; group++) {
        const float scale = f16_at(block) * q4_k_factor(block + 4, 0, group);
        const float minimum = f16_at(block + 2) * q4_k_factor(block + 4, 1, group);
        const uint8_t *codes = block + 16 + group / 2 * 32;
        for (size_t i = 0; i < 32; i++)
            values[32 * group + i] = scale * (float)(codes[i] >> group % 2 * 4 & 15) - minimum;
    }
}

// 128 bytes of low nibbles, 64 of high bit pairs, a signed scale for each 16 values, an f16 unit.
static void widen_q6_k(const uint8_t *block, float *values) {
    const float unit = f16_at(block + 208);
    for (size_t i = 0; i < 256; i++) {
        const int low = block[i / 128 * 64 + i % 64] >> i % 128 / 64 * 4 & 15;
        const int high = block[128 + i / 128 * 32 + i % 32] >> i % 128 / 32 * 2 & 3;
        values[i] = unit * (float)(int8_t)block[192 + i / 16] * (float)((low | high << 4) - 32);
    }
}

#define UNREAD(type_name, type_id) \
    { .name = (type_name), .id = (type_id), .class = TRI_GGUF_UNREAD }

static const tri_gguf_type TYPES[] = {
    {"F32", TRI_GGML_F32, TRI_GGUF_FLOAT, 1, 4, TRI_DTYPE_F32, NULL},
    {"F16", TRI_GGML_F16, TRI_GGUF_FLOAT, 1, 2, TRI_DTYPE_F16, NULL},
    {"BF16", TRI_GGML_BF16, TRI_GGUF_FLOAT, 1, 2, TRI_DTYPE_BF16, NULL},
    {"Q8_0", 8, TRI_GGUF_QUANTISED, 32, 34, TRI_DTYPE_F32, widen_q8_0},
    {"Q4_K", 12, TRI_GGUF_QUANTISED, 256, 144, TRI_DTYPE_F32, widen_q4_k},
    {"Q6_K", 14, TRI_GGUF_QUANTISED, 256, 210, TRI_DTYPE_F32, widen_q6_k},
    {"IQ4_NL", 20, TRI_GGUF_QUANTISED, 32, 18, TRI_DTYPE_F32, widen_iq4_nl},
    {"TQ1_0", TRI_GGML_TQ1_0, TRI_GGUF_TERNARY, 256, 54, TRI_DTYPE_TERNARY, NULL},
    {"TQ2_0", TRI_GGML_TQ2_0, TRI_GGUF_TERNARY, 256, 66, TRI_DTYPE_TERNARY, NULL},
    {"I2_S", TRI_GGML_I2_S, TRI_GGUF_TERNARY, 128, 32, TRI_DTYPE_TERNARY, NULL},
    {"Q1_0", TRI_GGML_Q1_0, TRI_GGUF_TERNARY, 128, 18, TRI_DTYPE_TERNARY, NULL},
    {"Q2_0", TRI_GGML_Q2_0, TRI_GGUF_TERNARY, 64, 18, TRI_DTYPE_TERNARY, NULL},
    {"PQ2_0", TRI_GGML_PQ2_0, TRI_GGUF_TERNARY, 128, 34, TRI_DTYPE_TERNARY, NULL},
    {"PTQ1_0", TRI_GGML_PTQ1_0, TRI_GGUF_TERNARY, 128, 28, TRI_DTYPE_TERNARY, NULL},
    UNREAD("Q4_0", 2),
    UNREAD("Q4_1", 3),
    UNREAD("Q5_0", 6),
    UNREAD("Q5_1", 7),
    UNREAD("Q2_K", 10),
    UNREAD("Q3_K", 11),
    UNREAD("Q5_K", 13),
    UNREAD("IQ2_XXS", 16),
    UNREAD("IQ2_XS", 17),
    UNREAD("IQ3_XXS", 18),
    UNREAD("IQ1_S", 19),
    UNREAD("IQ3_S", 21),
    UNREAD("IQ2_S", 22),
    UNREAD("IQ4_XS", 23),
    UNREAD("IQ1_M", 29),
    UNREAD("TL1", 38),
    UNREAD("TL2 or MXFP4", 39),
    UNREAD("IQ1_BN", 134),
    UNREAD("IQ2_BN", 135),
    UNREAD("IQ2_BN_R4", 335),
};

const tri_gguf_type *tri_gguf_type_by_id(uint32_t id) {
    for (size_t i = 0; i < TRI_COUNT(TYPES); i++)
        if (TYPES[i].id == id) return &TYPES[i];
    return NULL;
}

const tri_gguf_type *tri_gguf_float_type(tri_dtype dtype) {
    if (dtype == TRI_DTYPE_F32) return tri_gguf_type_by_id(TRI_GGML_F32);
    return tri_gguf_type_by_id(dtype == TRI_DTYPE_F16 ? TRI_GGML_F16 : TRI_GGML_BF16);
}

// The majority of tensors decides, so that one truncated tensor is reported as truncated.
const tri_gguf_type *tri_gguf_q2_0_of(const tri_gguf *file) {
    static const tri_gguf_type OLDER = {
        "Q2_0", TRI_GGML_Q2_0, TRI_GGUF_TERNARY, 128, 34, TRI_DTYPE_TERNARY, NULL};
    const tri_gguf_type *newer = tri_gguf_type_by_id(TRI_GGML_Q2_0);
    size_t count = 0, older = 0;
    for (size_t i = 0; i < file->tensor_count; i++) {
        const tri_gguf_tensor *tensor = &file->tensors[i];
        if (tensor->type != TRI_GGML_Q2_0) continue;
        const size_t weights = (size_t)(tensor->rows * tensor->cols);
        count++;
        older += tensor->room >= tri_gguf_block_offset(&OLDER, weights) &&
                 tensor->room < tri_gguf_block_offset(newer, weights);
    }
    return 2 * older > count ? &OLDER : newer;
}

tritium_status tri_gguf_tensor_bytes(const tri_gguf_type *type, const char *name, uint64_t rows,
                                     uint64_t cols, uint64_t *bytes, tritium_error *error) {
    const bool flat = type->id == TRI_GGML_I2_S;
    if ((flat ? rows * cols : cols) % type->block_weights != 0)
        return TRI_FAIL(error, TRITIUM_UNSUPPORTED,
                        "tensor %s is %" PRIu64 "x%" PRIu64
                        ", and %s needs a multiple of %zu weights in each %s",
                        name, rows, cols, type->name, type->block_weights, flat ? "tensor" : "row");
    *bytes = rows * cols / type->block_weights * type->block_bytes + (flat ? TRI_I2_S_TRAILER : 0);
    return TRITIUM_OK;
}
