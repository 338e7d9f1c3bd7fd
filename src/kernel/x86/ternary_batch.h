// The ternary product for many tokens, which is bound by arithmetic. A panel of weights is
// multiplied by a tile of tokens at a time.
#pragma once

#include "kernel/x86/panel.h"

typedef struct batch_scratch {
    weight_panel panel;
    bytes sums[PANEL_TOKENS][PANEL_VECTORS];
} batch_scratch;

_Static_assert(sizeof(batch_scratch) <= TRI_TERNARY_SCRATCH, "the scratch holds a panel");

static void arrange_batch(const tri_arrange_task *task) {
    arrange_dots(task);
    append_code_sum(task);
}

// What a tile needs beside its sums.
typedef struct panel_pass {
    const bytes *weights;
    size_t dots;
    size_t code_stride;
    prefetcher upcoming;
    const tri_ternary_task *finished; // set for the rows' last panel
} panel_pass;

TILE void multiply_tile(panel_pass *pass, const int8_t *codes, size_t tokens, bytes *sums) {
    bytes accumulator[TILE_TOKENS][PANEL_VECTORS];
    UNROLLED (size_t t = 0; t < tokens; t++)
        UNROLLED (size_t v = 0; v < PANEL_VECTORS; v++)
            accumulator[t][v] = open_accumulator(sums[t * PANEL_VECTORS + v]);
    add_dots(accumulator, pass->weights, pass->dots, codes, pass->code_stride, tokens,
             &pass->upcoming);
    UNROLLED (size_t t = 0; t < tokens; t++)
        UNROLLED (size_t v = 0; v < PANEL_VECTORS; v++)
            sums[t * PANEL_VECTORS + v] =
                close_accumulator(sums[t * PANEL_VECTORS + v], accumulator[t][v]);
}

// A tile's sums are stored as soon as they are complete, so that those cache misses overlap with
// the next tile's arithmetic.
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
    while (tokens > 0) {
        const size_t taken = next_tile(tokens);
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
        expand_panel(task->beats + b, task->rows, row_beats, beats, &scratch->panel);
        const panel_pass pass = {.weights = (const bytes *)scratch->panel.weights,
                                 .dots = beats * DOTS_PER_BEAT,
                                 .code_stride = code_stride,
                                 .upcoming = panel_prefetcher(task, b),
                                 .finished = b + beats == row_beats ? task : NULL};
        multiply_panel(pass, task->arranged + b * TRI_BEAT_COLS, task->tokens,
                       (bytes *)scratch->sums);
    }
}

static void multiply_batch(const tri_ternary_task *task) {
    for_each_panel(task, multiply_rows);
}

static const tri_ternary_kernel BATCH = {arrange_batch, multiply_batch, .row_tile = PANEL_ROWS,
                                         .token_tile = 1};
