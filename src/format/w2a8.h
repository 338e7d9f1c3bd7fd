// The tiles of BitNet's GPU kernels: 16 rows by 32 columns in 128 bytes, each code the trit plus 2.
// docs/gpu.md draws them.
#pragma once

#include "format/beat.h"
#include "format/w2a8_layout.h"
#include "tritium.h"

// Refuses a shape that is not made of whole tiles. The rest of this file needs a shape that passes.
tritium_status tri_w2a8_check_shape(const char *name, size_t rows, size_t cols,
                                    tritium_error *error);

static inline size_t tri_w2a8_bytes(size_t rows, size_t cols) {
    return rows * (cols / 4);
}

// Writes `beats` as row `row` of the matrix at `tiles`.
void tri_w2a8_pack_row(const tri_beat *beats, size_t row, size_t cols, uint8_t *tiles);

// The reverse. Code 0 would mean -2, and is refused by row and column.
tritium_status tri_w2a8_unpack_row(const uint8_t *tiles, size_t row, size_t cols, tri_beat *beats,
                                   tritium_error *error);
