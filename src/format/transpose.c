#include "format/transpose.h"

#include <string.h>

// Swaps the bits of `low` under the mask with those `shift` places higher in `high`.
static void swap_bits(uint64_t *high, uint64_t *low, size_t shift, uint64_t mask) {
    const uint64_t differing = (*high >> shift ^ *low) & mask;
    *high ^= differing << shift;
    *low ^= differing;
}

// Swaps the square's two off-diagonal quarters, then those of each quarter, and so on.
void tri_transpose_block(const tri_ternary *matrix, size_t first_row, size_t beat,
                         tri_beat out[TRI_BEAT_COLS]) {
    for (size_t i = 0, row = first_row; i < TRI_BEAT_COLS; i++, row++)
        out[i] = row < matrix->rows ? matrix->beats[row * tri_row_beats(matrix->cols) + beat]
                                    : (tri_beat){0};
    uint64_t mask = UINT32_MAX;
    for (size_t side = TRI_BEAT_COLS / 2; side > 0; side /= 2, mask ^= mask << side) {
        for (size_t first = 0; first < TRI_BEAT_COLS; first += 2 * side) {
            for (tri_beat *upper = out + first; upper < out + first + side; upper++) {
                swap_bits(&upper->pos, &upper[side].pos, side, mask);
                swap_bits(&upper->neg, &upper[side].neg, side, mask);
            }
        }
    }
}

bool tri_is_transpose(const tri_ternary *matrix, const tri_ternary *transposed) {
    const size_t pitch = tri_row_beats(transposed->cols);
    for (size_t row = 0; row < matrix->rows; row += TRI_BEAT_COLS) {
        for (size_t col = 0; col < matrix->cols; col += TRI_BEAT_COLS) {
            tri_beat block[TRI_BEAT_COLS];
            tri_transpose_block(matrix, row, col / TRI_BEAT_COLS, block);
            const tri_beat *stored = transposed->beats + col * pitch + row / TRI_BEAT_COLS;
            for (size_t k = 0; k < tri_min(matrix->cols - col, TRI_BEAT_COLS); k++)
                if (memcmp(&block[k], stored + k * pitch, sizeof *block) != 0) return false;
        }
    }
    return true;
}
