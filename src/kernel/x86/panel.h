// What the kernels for many tokens share. A panel of rows is expanded to bytes in the first-level
// cache, with the rows in the lanes, so any count of tokens fills every lane and no sum is ever
// taken across one.
#pragma once

#include "kernel/x86/fields.h"

enum {
    VECTOR_ROWS = WIDTH / 4,
    PANEL_ROWS = PANEL_VECTORS * VECTOR_ROWS,
    DOTS_PER_BEAT = TRI_BEAT_COLS / 4,
    PANEL_BEATS = ACCUMULATOR_LIMIT / 2 / DOTS_PER_BEAT, // as many as an accumulator holds
    TILE_TOKENS = 6,
    PANEL_TOKENS = 256 // that share a panel; expanding it again for the next costs about 1 %
};

typedef struct weight_panel {
    bytes weights[PANEL_BEATS * DOTS_PER_BEAT][PANEL_VECTORS];
    tri_beat last_rows[VECTOR_ROWS][PANEL_BEATS];
} weight_panel;

static void arrange_dots(const tri_arrange_task *task) {
    for (size_t i = 0; i < tri_round_up(task->cols, TRI_BEAT_COLS); i += 32)
        group_by_bit(task->codes + i, (__m128i *)(task->arranged + i));
}

// Eight dots' worth of weights, from 32 columns of each row in a vector.
TILE void expand_half(bytes pos, bytes neg, bytes *out) {
    const fields w = fields_of(pos, neg);
    UNROLLED (size_t bit = 0; bit < 8; bit++) out[bit * PANEL_VECTORS] = field_of_bit(w, bit);
}

// One vector's rows: transposes the four 32-bit words of their beats into the lanes.
static void expand_rows(const tri_beat *rows, size_t row_beats, size_t beats, bytes *out) {
    for (size_t b = 0; b < beats; b++, out += DOTS_PER_BEAT * PANEL_VECTORS) {
        bytes r[4];
        UNROLLED (size_t i = 0; i < 4; i++)
            r[i] = gather_beats(rows + i * row_beats + b, row_beats);
        const bytes pos[2] = {MM(unpacklo_epi32)(r[0], r[1]), MM(unpacklo_epi32)(r[2], r[3])};
        const bytes neg[2] = {MM(unpackhi_epi32)(r[0], r[1]), MM(unpackhi_epi32)(r[2], r[3])};
        expand_half(MM(unpacklo_epi64)(pos[0], pos[1]), MM(unpacklo_epi64)(neg[0], neg[1]), out);
        expand_half(MM(unpackhi_epi64)(pos[0], pos[1]), MM(unpackhi_epi64)(neg[0], neg[1]),
                    out + DOTS_PER_BEAT / 2 * PANEL_VECTORS);
    }
}

static void expand_panel(const tri_beat *first, size_t rows, size_t row_beats, size_t beats,
                         weight_panel *panel) {
    for (size_t v = 0; v < PANEL_VECTORS; v++) {
        bytes *out = (bytes *)panel->weights + v;
        if ((v + 1) * VECTOR_ROWS <= rows) {
            expand_rows(first + v * VECTOR_ROWS * row_beats, row_beats, beats, out);
            continue;
        }
        // The matrix ends inside this vector, and nothing may be read past it.
        memset(panel->last_rows, 0, sizeof panel->last_rows);
        for (size_t row = v * VECTOR_ROWS; row < rows; row++)
            memcpy(panel->last_rows[row % VECTOR_ROWS], first + row * row_beats,
                   beats * sizeof *first);
        expand_rows((const tri_beat *)panel->last_rows, PANEL_BEATS, beats, out);
    }
}

// While the panel that starts at `beat` is in use, the next rows are fetched from memory, a share
// with each dot. A dot uses a byte of each row.
TILE prefetcher panel_prefetcher(const tri_ternary_task *task, size_t beat) {
    const size_t beats_ahead = (tri_row_beats(task->cols) + beat) * PANEL_ROWS;
    return (prefetcher){(uintptr_t)task->beats + beats_ahead * TRI_BEAT_BYTES,
                        tri_ceil_div(PANEL_ROWS, tri_ceil_div(task->tokens, TILE_TOKENS))};
}

// How many of the remaining tokens the next tile takes. Eight run better as four and four than as
// six and two.
TILE size_t next_tile(size_t tokens) {
    if (tokens >= 3 * TILE_TOKENS) return TILE_TOKENS;
    return tri_ceil_div(tokens, tri_ceil_div(tokens, TILE_TOKENS));
}

TILE void add_dots(bytes accumulator[][PANEL_VECTORS], const bytes *w, size_t dots,
                   const int8_t *codes, size_t stride, size_t tokens, prefetcher *upcoming) {
    const bytes *end = w + dots * PANEL_VECTORS;
    do {
        prefetch_next(upcoming);
        bytes weights[PANEL_VECTORS];
        UNROLLED (size_t v = 0; v < PANEL_VECTORS; v++) weights[v] = w[v];
        UNROLLED (size_t t = 0; t < tokens; t++) {
            int32_t four_codes;
            memcpy(&four_codes, codes + t * stride, sizeof four_codes);
            const bytes x = MM(set1_epi32)(four_codes);
            UNROLLED (size_t v = 0; v < PANEL_VECTORS; v++)
                accumulator[t][v] = dot(accumulator[t][v], weights[v], x);
        }
        codes += 4;
        w += PANEL_VECTORS;
    } while (w < end);
}

// Cuts a task into parts of at most a panel's rows and tokens.
TILE void for_each_panel(const tri_ternary_task *task, multiply_fn *multiply) {
    for (size_t token = 0; token < task->tokens; token += PANEL_TOKENS)
        for (size_t row = 0; row < task->rows; row += PANEL_ROWS) {
            const tri_ternary_task part =
                tri_ternary_part(task, row, tri_min(task->rows - row, PANEL_ROWS), token,
                                 tri_min(task->tokens - token, PANEL_TOKENS));
            multiply(&part);
        }
}
