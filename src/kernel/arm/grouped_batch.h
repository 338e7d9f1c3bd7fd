// The product with group scales for many tokens. It expands panels as ternary_batch.h does, and
// takes the same multiply_panel one group at a time. The sums fill the registers, so the values
// wait in the scratch.
#pragma once

#include "kernel/arm/arm.h"

enum { GROUPED_PANEL_BEATS = 16, BLOCK_TOKENS = 256 };

typedef struct grouped_scratch {
    int8_t panel[GROUPED_PANEL_BEATS * TRI_BEAT_COLS * PANEL_ROWS];
    float32x4_t values[BLOCK_TOKENS][PANEL_QUADS];
} grouped_scratch;

_Static_assert(sizeof(grouped_scratch) <= TRI_TERNARY_SCRATCH, "it must fit the scratch");
_Static_assert(+PANEL_ROWS == +TRI_SCALE_ROWS, "a panel's scales lie together");

// The task has one panel's rows, and the scratch holds their beats from `first_beat` on.
TILE void multiply_grouped_tile(const tri_ternary_task *task, size_t first_beat, size_t beats,
                                size_t first_token, size_t tokens) {
    grouped_scratch *scratch = task->scratch;
    const size_t stride = tri_arranged_bytes(task->cols), group_beats = task->group / TRI_BEAT_COLS;
    const int8_t *arranged = task->arranged + first_token * stride;
    const int8_t *codes = arranged + first_beat * TRI_BEAT_COLS;
    const size_t first_group = first_beat / group_beats;
    const int8_t *terms =
        arranged + group_terms_offset(task->cols) + first_group * sizeof(group_terms);
    const uint16_t *scales = task->scales + first_group * TRI_SCALE_ROWS;

    for (size_t beat = 0; beat < beats; beat += group_beats) {
        int32x4_t sums[TILE_TOKENS][PANEL_QUADS];
        multiply_panel(scratch->panel + beat * TRI_BEAT_COLS * PANEL_ROWS, group_beats,
                       codes + beat * TRI_BEAT_COLS, stride, tokens, sums);
        float32x4_t weight_scales[PANEL_QUADS];
        UNROLLED (size_t quad = 0; quad < PANEL_QUADS; quad++)
            weight_scales[quad] = load_scales(scales + 4 * quad);
        UNROLLED (size_t token = 0; token < tokens; token++) {
            const float code_scale = load_terms(terms + token * stride).scale;
            float32x4_t *values = scratch->values[first_token + token];
            UNROLLED (size_t quad = 0; quad < PANEL_QUADS; quad++)
                values[quad] =
                    join_group(values[quad], sums[token][quad], code_scale, weight_scales[quad]);
        }
        scales += TRI_SCALE_ROWS;
        terms += sizeof(group_terms);
    }
}

// At most PANEL_ROWS by BLOCK_TOKENS.
static void multiply_grouped_block(const tri_ternary_task *task) {
    grouped_scratch *scratch = task->scratch;
    const size_t row_beats = tri_row_beats(task->cols);
    memset(scratch->values, 0, task->tokens * sizeof *scratch->values);
    for (size_t beat = 0; beat < row_beats; beat += GROUPED_PANEL_BEATS) {
        const size_t beats = tri_min(GROUPED_PANEL_BEATS, row_beats - beat);
        tri_arm_expand(task->beats, row_beats, task->rows, beat, beats, scratch->panel);
        size_t token = 0;
        for (; token + TILE_TOKENS <= task->tokens; token += TILE_TOKENS)
            multiply_grouped_tile(task, beat, beats, token, TILE_TOKENS);
        for (; token < task->tokens; token++) multiply_grouped_tile(task, beat, beats, token, 1);
    }
    for (size_t token = 0; token < task->tokens; token++)
        for (size_t quad = 0; quad < PANEL_QUADS; quad++)
            store_values(task, token, 4 * quad, scratch->values[token][quad]);
}

static void multiply_grouped_batch(const tri_ternary_task *task) {
    for (size_t token = 0; token < task->tokens; token += BLOCK_TOKENS) {
        for (size_t row = 0; row < task->rows; row += PANEL_ROWS) {
            const tri_ternary_task block =
                tri_ternary_part(task, row, tri_min(PANEL_ROWS, task->rows - row), token,
                                 tri_min(BLOCK_TOKENS, task->tokens - token));
            multiply_grouped_block(&block);
        }
    }
}

static const tri_ternary_kernel GROUPED_BATCH = {
    tri_arm_arrange_grouped_batch, multiply_grouped_batch, .row_tile = PANEL_ROWS, .token_tile = 1};
