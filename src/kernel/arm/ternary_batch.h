// The ternary product for many tokens. A panel of weights is expanded to int8 in the first-level
// cache, and meets the tokens a tile at a time, with the sums in registers and rows in the lanes.
//
// The including file supplies the multiplication:
//   TILE_TOKENS       the tokens whose sums fit the registers, at most 4
//   PANEL_BEATS       the widest panel that its accumulators can hold
//   multiply_panel    sums[token][quad] for `tokens` tokens, a constant where it is inlined
#pragma once

#include "kernel/arm/arm.h"

_Static_assert(PANEL_BEATS *TRI_BEAT_COLS *PANEL_ROWS <= TRI_TERNARY_SCRATCH,
               "the panel must fit the scratch");

// Where a panel lies in the matrix.
typedef struct panel_place {
    size_t row, rows, beat, beats;
} panel_place;

TILE void multiply_tile(const tri_ternary_task *task, panel_place at, size_t first_token,
                        size_t tokens) {
    const size_t stride = tri_arranged_bytes(task->cols);
    int32x4_t sums[TILE_TOKENS][PANEL_QUADS];
    multiply_panel(task->scratch, at.beats,
                   task->arranged + first_token * stride + at.beat * TRI_BEAT_COLS, stride, tokens,
                   sums);
    UNROLLED (size_t token = 0; token < tokens; token++) {
        int32_t *out = task->sums + (first_token + token) * task->out_stride + at.row;
        UNROLLED (size_t quad = 0; quad < PANEL_QUADS; quad++) {
            if (4 * quad < at.rows)
                add_to_sums(out + 4 * quad, sums[token][quad], at.rows - 4 * quad);
        }
    }
}

static void multiply_tokens(const tri_ternary_task *task, panel_place at) {
    size_t token = 0;
    for (; token + TILE_TOKENS <= task->tokens; token += TILE_TOKENS)
        multiply_tile(task, at, token, TILE_TOKENS);
    for (; token + 2 <= task->tokens; token += 2) multiply_tile(task, at, token, 2);
    if (token < task->tokens) multiply_tile(task, at, token, 1);
}

static void multiply_batch(const tri_ternary_task *task) {
    const size_t beats = tri_row_beats(task->cols);
    for (size_t token = 0; token < task->tokens; token++)
        memset(task->sums + token * task->out_stride, 0, task->rows * sizeof *task->sums);
    for (size_t row = 0; row < task->rows; row += PANEL_ROWS) {
        for (size_t beat = 0; beat < beats; beat += PANEL_BEATS) {
            const panel_place at = {row, tri_min(PANEL_ROWS, task->rows - row), beat,
                                    tri_min(PANEL_BEATS, beats - beat)};
            tri_arm_expand(task->beats + row * beats, beats, at.rows, beat, at.beats,
                           task->scratch);
            multiply_tokens(task, at);
        }
    }
}

static const tri_ternary_kernel BATCH = {tri_arm_arrange_batch, multiply_batch,
                                         .row_tile = PANEL_ROWS, .token_tile = 1};
