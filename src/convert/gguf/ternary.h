// Between beats and GGUF's ternary weights: I2_S, TQ1_0, TQ2_0, and floats that are already
// ternary.
#pragma once

#include "convert/gguf/types.h"
#include "os/file.h"

enum { TRI_GGUF_BLOCK_BEATS = 4 }; // of the largest block

// A tensor whose bytes are all there.
typedef struct tri_gguf_matrix {
    const tri_gguf_type *type;
    const uint8_t *data;
    size_t rows, cols;
    float scale; // set by tri_gguf_find_scale
} tri_gguf_matrix;

// Takes the magnitude of the first weight that is not zero, or 1 when there is none.
tritium_status tri_gguf_find_scale(tri_gguf_matrix *matrix, tritium_error *error);

// Fills zeroed `beats`. Refuses any weight but 0 and the scale, with either sign.
tritium_status tri_gguf_read_trits(const tri_gguf_matrix *matrix, size_t row, tri_beat *beats,
                                   tritium_error *error);

// Writes one tensor as I2_S or TQ2_0. Set the first three fields and zero the rest.
typedef struct tri_gguf_encoder {
    const tri_gguf_type *type;
    float scale;
    tri_output *output;
    tri_beat block[TRI_GGUF_BLOCK_BEATS];
    size_t filled;
} tri_gguf_encoder;

tritium_status tri_gguf_encode_row(tri_gguf_encoder *encoder, const tri_beat *row, size_t cols,
                                   tritium_error *error);
tritium_status tri_gguf_encode_end(const tri_gguf_encoder *encoder, tritium_error *error);
