// The head's screen: each row's codes are unpacked once for several vectors.
#pragma once

#include "kernel/x86/dot.h"

enum { ACCUMULATOR_FIELDS = 4 };
_Static_assert(31 * ACCUMULATOR_FIELDS <= ACCUMULATOR_LIMIT, "an accumulator holds its fields");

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

// With many vectors, loading them is the bound. So two rows share each load, if registers allow.
enum { MOST_ROWS = 2 };

TILE size_t rows_for(size_t vectors) {
    return REGISTERS >= 4 * SCREEN_VECTORS && vectors >= 4 ? MOST_ROWS : 1;
}

typedef struct screened_row {
    size_t index; // in the task
    const uint8_t *codes;
    uintptr_t upcoming;
    bytes sums[SCREEN_VECTORS];
} screened_row;

TILE screened_row row_at(const tri_screen_task *task, unsigned bits, band_walk walk) {
    const size_t row_bytes = tri_screen_row_bytes(task->cols, bits);
    size_t row = walk.row;
    size_t upcoming = walk.upcoming;
    if (task->rows) {
        row = task->rows[row];
        upcoming = task->rows[tri_min(upcoming, walk.count - 1)];
    }
    return (screened_row){.index = walk.row,
                          .codes = task->codes + row * row_bytes,
                          .upcoming = (uintptr_t)task->codes + upcoming * row_bytes};
}

TILE void screen_block(screened_row *rows, size_t at, unsigned bits, const int8_t *x, size_t cols,
                       size_t vectors) {
    UNROLLED (int first = 0; first < 8; first += ACCUMULATOR_FIELDS) {
        bytes codes[MOST_ROWS][ACCUMULATOR_FIELDS];
        UNROLLED (size_t r = 0; r < rows_for(vectors); r++)
            UNROLLED (int f = 0; f < ACCUMULATOR_FIELDS; f++)
                codes[r][f] = screen_codes(rows[r].codes + at, bits, first + f);
        UNROLLED (size_t v = 0; v < vectors; v++) {
            bytes accumulator[MOST_ROWS];
            UNROLLED (int f = 0; f < ACCUMULATOR_FIELDS; f++) {
                const bytes inputs =
                    load_operand(x + v * cols + (first + f) * TRI_CACHE_LINE, rows_for(vectors));
                UNROLLED (size_t r = 0; r < rows_for(vectors); r++)
                    accumulator[r] = f == 0 ? first_dot(rows[r].sums[v], codes[r][f], inputs)
                                            : dot(accumulator[r], codes[r][f], inputs);
            }
            UNROLLED (size_t r = 0; r < rows_for(vectors); r++)
                rows[r].sums[v] = close_accumulator(rows[r].sums[v], accumulator[r]);
        }
    }
}

TILE void screen_rows(const tri_screen_task *task, unsigned bits, screened_row *rows,
                      size_t first_vector, size_t vectors) {
    const int8_t *x = task->vectors + first_vector * task->cols;
    for (size_t col = 0; col < task->cols; col += TRI_SCREEN_BLOCK) {
        const size_t at = col / 8 * bits;
        UNROLLED (size_t r = 0; r < rows_for(vectors); r++)
            UNROLLED (size_t line = 0; line < bits; line++)
                prefetch(rows[r].upcoming + at + line * TRI_CACHE_LINE);
        for (size_t j = 0; j < TRI_CACHE_LINE; j += WIDTH)
            screen_block(rows, at + j, bits, x + col + j, task->cols, vectors);
    }
    UNROLLED (size_t r = 0; r < rows_for(vectors); r++)
        UNROLLED (size_t v = 0; v < vectors; v++)
            task->sums[(first_vector + v) * task->sums_stride + rows[r].index] =
                sum_lanes(rows[r].sums[v]);
}

TILE void screen_vectors(const tri_screen_task *task, unsigned bits, size_t first, size_t vectors) {
    const size_t row_bytes = tri_screen_row_bytes(task->cols, bits);
    for (band_walk walk = first_row(task->row_count, row_bytes); walk.row < walk.count;) {
        screened_row rows[MOST_ROWS];
        band_walk taken = walk;
        UNROLLED (size_t r = 0; r < rows_for(vectors); r++) {
            if (walk.row < walk.count) { // else the last row is taken twice
                taken = walk;
                next_row(&walk);
            }
            rows[r] = row_at(task, bits, taken);
        }
        screen_rows(task, bits, rows, first, vectors);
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
