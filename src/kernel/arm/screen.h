// The screen's products. A slice is the same 16 bytes of each line of a block, which hold 16 codes
// for each of its eight groups of 64 columns.
//
// The including file supplies the multiplication:
//   add_slice         adds the products of eight vectors of codes, each below 32, to a total
#pragma once

#include "kernel/arm/arm.h"

enum { SLICE_GROUPS = 8, SLICE_BYTES = 16, SCREEN_TILE = 4 };

TILE void unpack_slice(const uint8_t *slice, unsigned bits, uint8x16_t codes[SLICE_GROUPS]) {
    const uint8x16_t low_half = vdupq_n_u8(0x0F);
    uint8x16_t lines[4];
    UNROLLED (size_t i = 0; i < 4; i++) lines[i] = vld1q_u8(slice + i * TRI_CACHE_LINE);
    if (bits == 4) {
        UNROLLED (size_t i = 0; i < 4; i++) {
            codes[2 * i] = vandq_u8(lines[i], low_half);
            codes[2 * i + 1] = vshrq_n_u8(lines[i], 4);
        }
        return;
    }
    // tops[f] has the top bit of group f at bit 0, and that of group f + 4 already at bit 4.
    const uint8x16_t top_line = vld1q_u8(slice + 4 * TRI_CACHE_LINE), pair = vdupq_n_u8(0x11);
    const uint8x16_t tops[4] = {vandq_u8(top_line, pair), vandq_u8(vshrq_n_u8(top_line, 1), pair),
                                vandq_u8(vshrq_n_u8(top_line, 2), pair),
                                vandq_u8(vshrq_n_u8(top_line, 3), pair)};
    UNROLLED (size_t i = 0; i < 2; i++) {
        codes[2 * i + 1] = vsliq_n_u8(vshrq_n_u8(lines[i], 4), tops[2 * i + 1], 4);
        codes[2 * i] = vsliq_n_u8(lines[i], tops[2 * i], 4);
        codes[2 * i + 5] = vsriq_n_u8(tops[2 * i + 1], lines[i + 2], 4);
        codes[2 * i + 4] = vbslq_u8(low_half, lines[i + 2], tops[2 * i]);
    }
}

// Four sums: of four rows against one vector, which is then loaded once for all of them, or of one
// row, which is then unpacked once, against four vectors.
TILE int32x4_t screen_tile(const uint8_t *const *rows, size_t row_count, const int8_t *vectors,
                           size_t cols, unsigned bits) {
    const size_t vector_count = SCREEN_TILE / row_count;
    const size_t block_bytes = tri_screen_row_bytes(TRI_SCREEN_BLOCK, bits);
    int32x4_t totals[SCREEN_TILE] = {0};
    for (size_t col = 0, block = 0; col < cols; col += TRI_SCREEN_BLOCK, block += block_bytes) {
        for (size_t line = 0; line < row_count * bits; line++)
            prefetch((uintptr_t)rows[0] + AHEAD + block * row_count + line * TRI_CACHE_LINE);
        for (size_t slice = 0; slice < TRI_CACHE_LINE; slice += SLICE_BYTES) {
            UNROLLED (size_t row = 0; row < row_count; row++) {
                uint8x16_t codes[SLICE_GROUPS];
                unpack_slice(rows[row] + block + slice, bits, codes);
                UNROLLED (size_t vector = 0; vector < vector_count; vector++) {
                    totals[row + vector] = add_slice(totals[row + vector], codes,
                                                     vectors + vector * cols + col + slice);
                }
            }
        }
    }
    return total_each(totals);
}

TILE void screen_rows(const tri_screen_task *task, size_t first, unsigned bits) {
    const size_t count = tri_min(SCREEN_TILE, task->row_count - first), cols = task->cols;
    const uint8_t *rows[SCREEN_TILE];
    UNROLLED (size_t row = 0; row < SCREEN_TILE; row++) {
        const size_t index = first + tri_min(row, count - 1);
        rows[row] = task->codes +
                    (task->rows ? task->rows[index] : index) * tri_screen_row_bytes(cols, bits);
    }
    size_t vector = 0;
    for (; vector + SCREEN_TILE <= task->vector_count; vector += SCREEN_TILE) {
        for (size_t row = 0; row < count; row++) {
            int32_t sums[SCREEN_TILE];
            vst1q_s32(sums, screen_tile(rows + row, 1, task->vectors + vector * cols, cols, bits));
            for (size_t i = 0; i < SCREEN_TILE; i++)
                task->sums[(vector + i) * task->sums_stride + first + row] = sums[i];
        }
    }
    for (; vector < task->vector_count; vector++)
        store_sums(task->sums + vector * task->sums_stride + first,
                   screen_tile(rows, SCREEN_TILE, task->vectors + vector * cols, cols, bits),
                   count);
}

static void screen(const tri_screen_task *task) {
    for (size_t first = 0; first < task->row_count; first += SCREEN_TILE) {
        if (task->bits == 4)
            screen_rows(task, first, 4);
        else
            screen_rows(task, first, 5);
    }
}
