// The ternary product for many tokens, bound by arithmetic. A panel of rows is expanded to bytes in
// the first-level cache, with the rows in the lanes, so any count of tokens fills every lane and no
// sum is ever taken across one.
#pragma once

#include "kernel/x86/fields.h"

enum {
    VECTOR_ROWS = WIDTH / 4,
    PANEL_ROWS = PANEL_VECTORS * VECTOR_ROWS,
    DOTS_PER_BEAT = TRI_BEAT_COLS / 4,
    PANEL_BEATS = TALLY_LIMIT / 2 / DOTS_PER_BEAT, // as many as a tally holds
    TILE_TOKENS = 6,
    GROUP_TOKENS = 256 // expanding again for each group costs about 1 %
};

typedef struct batch_scratch {
    bytes panel[PANEL_BEATS * DOTS_PER_BEAT][PANEL_VECTORS];
    bytes sums[GROUP_TOKENS][PANEL_VECTORS];
    tri_beat last_rows[VECTOR_ROWS][PANEL_BEATS];
} batch_scratch;

_Static_assert(sizeof(batch_scratch) <= TRI_TERNARY_SCRATCH, "the scratch holds a panel");

static void arrange_batch(const tri_arrange_task *task) {
    const int8_t *codes = task->codes;
    const size_t cols = task->cols;
    int8_t *arranged = task->arranged;
    for (size_t i = 0; i < tri_round_up(cols, TRI_BEAT_COLS); i += 32)
        group_by_bit(codes + i, (__m128i *)(arranged + i));
    append_code_sum(codes, cols, arranged);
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
                         batch_scratch *scratch) {
    for (size_t v = 0; v < PANEL_VECTORS; v++) {
        bytes *out = (bytes *)scratch->panel + v;
        if ((v + 1) * VECTOR_ROWS <= rows) {
            expand_rows(first + v * VECTOR_ROWS * row_beats, row_beats, beats, out);
            continue;
        }
        // The matrix ends inside this vector, and nothing may be read past it.
        memset(scratch->last_rows, 0, sizeof scratch->last_rows);
        for (size_t row = v * VECTOR_ROWS; row < rows; row++)
            memcpy(scratch->last_rows[row % VECTOR_ROWS], first + row * row_beats,
                   beats * sizeof *first);
        expand_rows((const tri_beat *)scratch->last_rows, PANEL_BEATS, beats, out);
    }
}

// What a tile needs beside its sums. It also fetches its share of the next rows from memory.
typedef struct panel_pass {
    const bytes *panel;
    size_t dots;
    size_t code_stride;
    uintptr_t upcoming;
    size_t upcoming_step;
    const tri_ternary_task *finished; // set for the rows' last panel
} panel_pass;

TILE void multiply_tile(panel_pass *pass, const int8_t *codes, size_t tokens, bytes *sums) {
    bytes tally[TILE_TOKENS][PANEL_VECTORS];
    UNROLLED (size_t t = 0; t < tokens; t++)
        UNROLLED (size_t v = 0; v < PANEL_VECTORS; v++)
            tally[t][v] = open_tally(sums[t * PANEL_VECTORS + v]);

    const bytes *w = pass->panel;
    const bytes *end = w + pass->dots * PANEL_VECTORS;
    do {
        prefetch_far(pass->upcoming);
        pass->upcoming += pass->upcoming_step;
        bytes weights[PANEL_VECTORS];
        UNROLLED (size_t v = 0; v < PANEL_VECTORS; v++) weights[v] = w[v];
        UNROLLED (size_t t = 0; t < tokens; t++) {
            int32_t four_codes;
            memcpy(&four_codes, codes + t * pass->code_stride, sizeof four_codes);
            const bytes x = MM(set1_epi32)(four_codes);
            UNROLLED (size_t v = 0; v < PANEL_VECTORS; v++)
                tally[t][v] = dot(tally[t][v], weights[v], x);
        }
        codes += 4;
        w += PANEL_VECTORS;
    } while (w < end);

    UNROLLED (size_t t = 0; t < tokens; t++)
        UNROLLED (size_t v = 0; v < PANEL_VECTORS; v++)
            sums[t * PANEL_VECTORS + v] = close_tally(sums[t * PANEL_VECTORS + v], tally[t][v]);
}

// A tile's sums leave as soon as they are whole: its stores then miss the cache while the next
// tile computes.
static void deliver(const tri_ternary_task *task, size_t first, size_t tokens, const bytes *sums) {
    for (size_t t = first; t < first + tokens; t++, sums += PANEL_VECTORS) {
        int32_t *out = task->sums + t * task->out_stride;
        if (task->rows == PANEL_ROWS)
            UNROLLED (size_t v = 0; v < PANEL_VECTORS; v++)
                store_bytes(out + v * VECTOR_ROWS, sums[v]);
        else
            memcpy(out, sums, task->rows * sizeof *out);
    }
}

static void multiply_panel(panel_pass pass, const int8_t *codes, size_t tokens, bytes *sums) {
    size_t tiles = tri_ceil_div(tokens, TILE_TOKENS);
    pass.upcoming_step = tri_ceil_div(PANEL_ROWS, tiles); // a dot uses a byte of each row
    for (; tiles > 0; tiles--) {
        // Even tiles: eight tokens run better as four and four than as six and two.
        const size_t taken = tokens >= 3 * TILE_TOKENS ? TILE_TOKENS : tri_ceil_div(tokens, tiles);
        switch (taken) {
        case 1: multiply_tile(&pass, codes, 1, sums); break;
        case 2: multiply_tile(&pass, codes, 2, sums); break;
        case 3: multiply_tile(&pass, codes, 3, sums); break;
        case 4: multiply_tile(&pass, codes, 4, sums); break;
        case 5: multiply_tile(&pass, codes, 5, sums); break;
        default: multiply_tile(&pass, codes, TILE_TOKENS, sums); break;
        }
        if (pass.finished) deliver(pass.finished, pass.finished->tokens - tokens, taken, sums);
        codes += taken * pass.code_stride;
        sums += taken * PANEL_VECTORS;
        tokens -= taken;
    }
}

// At most a panel's rows, and a group's tokens.
static void multiply_rows(const tri_ternary_task *task) {
    batch_scratch *scratch = task->scratch;
    const size_t row_beats = tri_row_beats(task->cols);
    const size_t code_stride = tri_arranged_bytes(task->cols);

    for (size_t t = 0; t < task->tokens; t++) {
        const int32_t excess = code_sum(task->arranged + t * code_stride, task->cols);
        for (size_t v = 0; v < PANEL_VECTORS; v++) scratch->sums[t][v] = MM(set1_epi32)(-excess);
    }

    for (size_t b = 0; b < row_beats; b += PANEL_BEATS) {
        const size_t beats = tri_min(row_beats - b, PANEL_BEATS);
        expand_panel(task->beats + b, task->rows, row_beats, beats, scratch);
        const panel_pass pass = {.panel = (const bytes *)scratch->panel,
                                 .dots = beats * DOTS_PER_BEAT,
                                 .code_stride = code_stride,
                                 .upcoming = (uintptr_t)task->beats +
                                             (row_beats + b) * PANEL_ROWS * TRI_BEAT_BYTES,
                                 .finished = b + beats == row_beats ? task : NULL};
        multiply_panel(pass, task->arranged + b * TRI_BEAT_COLS, task->tokens,
                       (bytes *)scratch->sums);
    }
}

static void multiply_batch(const tri_ternary_task *task) {
    for (size_t token = 0; token < task->tokens; token += GROUP_TOKENS)
        for (size_t row = 0; row < task->rows; row += PANEL_ROWS) {
            const tri_ternary_task part =
                tri_ternary_part(task, row, tri_min(task->rows - row, PANEL_ROWS), token,
                                 tri_min(task->tokens - token, GROUP_TOKENS));
            multiply_rows(&part);
        }
}

static const tri_ternary_kernel BATCH = {arrange_batch, multiply_batch, .row_tile = PANEL_ROWS,
                                         .token_tile = 1};
