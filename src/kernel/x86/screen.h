// The head's screen: each row's codes are unpacked once for several vectors.
#pragma once

#include "kernel/x86/dot.h"

enum { TALLY_FIELDS = 4 };
_Static_assert(31 * TALLY_FIELDS <= TALLY_LIMIT, "a tally holds its fields");

// The codes of columns 64 * field and up, from this vector's part of a block's lines.
TILE bytes screen_codes(const uint8_t *block, unsigned bits, int field) {
    const bytes line = load_bytes(block + field / 2 * TRI_CACHE_LINE);
    const bytes low = (field % 2 ? MM(srli_epi16)(line, 4) : line) & splat_byte(15);
    if (bits == 4) return low;
    const bytes tops = load_bytes(block + 4 * TRI_CACHE_LINE);
    const bytes top = field < 4 ? MM(slli_epi16)(tops, (uint8_t)(4 - field))
                                : shift_right(tops, (uint8_t)(field - 4));
    return low | (top & splat_byte(16));
}

TILE void screen_block(const uint8_t *block, unsigned bits, const int8_t *x, size_t cols,
                       size_t vectors, bytes sums[SCREEN_VECTORS]) {
    UNROLLED (int first = 0; first < 8; first += TALLY_FIELDS) {
        bytes codes[TALLY_FIELDS];
        UNROLLED (int f = 0; f < TALLY_FIELDS; f++) codes[f] = screen_codes(block, bits, first + f);
        UNROLLED (size_t v = 0; v < vectors; v++) {
            const int8_t *inputs = x + v * cols + first * TRI_CACHE_LINE;
            bytes tally = first_dot(sums[v], codes[0], load_bytes(inputs));
            UNROLLED (int f = 1; f < TALLY_FIELDS; f++)
                tally = dot(tally, codes[f], load_bytes(inputs + f * TRI_CACHE_LINE));
            sums[v] = close_tally(sums[v], tally);
        }
    }
}

TILE void screen_row(const tri_screen_task *task, unsigned bits, size_t index, const uint8_t *row,
                     uintptr_t upcoming, size_t first_vector, size_t vectors) {
    bytes sums[SCREEN_VECTORS];
    UNROLLED (size_t v = 0; v < vectors; v++) sums[v] = splat_byte(0);
    const int8_t *x = task->vectors + first_vector * task->cols;
    for (size_t col = 0; col < task->cols; col += TRI_SCREEN_BLOCK) {
        const size_t at = col / 8 * bits;
        UNROLLED (size_t line = 0; line < bits; line++)
            prefetch(upcoming + at + line * TRI_CACHE_LINE);
        for (size_t j = 0; j < TRI_CACHE_LINE; j += WIDTH)
            screen_block(row + at + j, bits, x + col + j, task->cols, vectors, sums);
    }
    UNROLLED (size_t v = 0; v < vectors; v++)
        task->sums[(first_vector + v) * task->sums_stride + index] = sum_lanes(sums[v]);
}

TILE void screen_vectors(const tri_screen_task *task, unsigned bits, size_t first, size_t vectors) {
    const size_t row_bytes = tri_screen_row_bytes(task->cols, bits);
    const size_t count = task->row_count;
    for (band_walk walk = first_row(count); walk.row < count; next_row(&walk)) {
        size_t row = walk.row;
        size_t upcoming = walk.upcoming;
        if (task->rows) {
            row = task->rows[row];
            upcoming = task->rows[tri_min(upcoming, count - 1)];
        }
        screen_row(task, bits, walk.row, task->codes + row * row_bytes,
                   (uintptr_t)task->codes + upcoming * row_bytes, first, vectors);
    }
}

TILE void screen_as(const tri_screen_task *task, unsigned bits) {
    size_t v = 0;
    for (; v + SCREEN_VECTORS <= task->vector_count; v += SCREEN_VECTORS)
        screen_vectors(task, bits, v, SCREEN_VECTORS);
    if (SCREEN_VECTORS > 4 && v + 4 <= task->vector_count) {
        screen_vectors(task, bits, v, 4);
        v += 4;
    }
    switch (task->vector_count - v) {
    case 1: screen_vectors(task, bits, v, 1); break;
    case 2: screen_vectors(task, bits, v, 2); break;
    case 3: screen_vectors(task, bits, v, 3); break;
    default: break;
    }
}

static void screen(const tri_screen_task *given) {
    const tri_screen_task task = *given;
    if (task.bits == 4)
        screen_as(&task, 4);
    else
        screen_as(&task, 5);
}
