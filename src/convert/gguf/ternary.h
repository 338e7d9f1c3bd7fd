// Between beats and the blocks of GGUF's ternary types.
#pragma once

#include "convert/gguf/types.h"
#include "os/file.h"

enum { TRI_GGUF_BLOCK_BEATS = 4 }; // of the largest block
enum { TRI_Q2_0_BYTES = 18 };

// Fills the zeroed `beats` of one row of a tensor whose bytes are all there, and a scale for each.
// Refuses code 3.
tritium_status tri_gguf_decode_row(const tri_gguf_type *type, const uint8_t *data, size_t rows,
                                   size_t cols, size_t row, tri_beat *beats, float *scales,
                                   tritium_error *error);

float tri_gguf_i2_s_scale(const uint8_t *data, size_t weights);

// A block of Q2_0 is one beat and its F16 scale.
void tri_gguf_encode_q2_0(tri_beat beat, uint16_t scale, uint8_t block[TRI_Q2_0_BYTES]);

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
