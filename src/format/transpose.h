// Transposing a ternary matrix. It is taken in blocks of 64 rows by 64 columns, which is one beat
// wide.
#pragma once

#include "format/beat.h"

// out[k] = column 64 * beat + k of the 64 rows from `first_row` on; rows past the last count as 0.
void tri_transpose_block(const tri_ternary *matrix, size_t first_row, size_t beat,
                         tri_beat out[TRI_BEAT_COLS]);

// The shapes must already fit.
bool tri_is_transpose(const tri_ternary *matrix, const tri_ternary *transposed);
