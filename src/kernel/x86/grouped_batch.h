// Group scales for many tokens: a panel of weights is multiplied by a tile of tokens at a time, and
// the accumulators are widened at the end of each group.
#pragma once

#include "kernel/x86/groups.h"
#include "kernel/x86/panel.h"

typedef struct grouped_scratch {
    weight_panel panel;
    floats scales[PANEL_BEATS][PANEL_VECTORS]; // the weights', for each of the panel's groups
    float values[PANEL_TOKENS][PANEL_ROWS];
} grouped_scratch;

_Static_assert(sizeof(grouped_scratch) <= TRI_TERNARY_SCRATCH, "the scratch holds a panel");
_Static_assert(PANEL_BEATS % 2 == 0, "a panel holds whole groups");

static void arrange_grouped_batch(const tri_arrange_task *task) {
    arrange_dots(task);
    append_group_terms(task);
}

// A panel, and the next token to multiply it by.
typedef struct grouped_pass {
    const grouped_scratch *scratch;
    size_t groups, group_cols;
    size_t stride;
    const int8_t *codes, *terms;
    float (*values)[PANEL_ROWS];
    prefetcher upcoming;
} grouped_pass;

TILE const group_term *pass_term(const grouped_pass *pass, size_t token, size_t group) {
    return (const group_term *)(pass->terms + token * pass->stride) + group;
}

TILE void multiply_grouped_tile(grouped_pass *pass, size_t g, size_t tokens) {
    const size_t dots = pass->group_cols / 4;
    bytes accumulator[TILE_TOKENS][PANEL_VECTORS];
    UNROLLED (size_t t = 0; t < tokens; t++)
        UNROLLED (size_t v = 0; v < PANEL_VECTORS; v++)
            accumulator[t][v] = open_accumulator(MM(set1_epi32)(pass_term(pass, t, g)->opening));
    add_dots(accumulator, pass->scratch->panel.weights[g * dots], dots,
             pass->codes + g * pass->group_cols, pass->stride, tokens, &pass->upcoming);
    __asm__("" ::: "memory"); // or GCC loads the values before the dots, and spills them
    UNROLLED (size_t t = 0; t < tokens; t++) {
        const group_term term = *pass_term(pass, t, g);
        UNROLLED (size_t v = 0; v < PANEL_VECTORS; v++) {
            float *y = pass->values[t] + v * LANES;
            const bytes sums = close_accumulator(MM(set1_epi32)(term.opening), accumulator[t][v]);
            store(y, join_group(load(y), sums, splat(term.scale), pass->scratch->scales[g][v]));
        }
    }
}

// Leaves zeros, with which the next rows start.
static void deliver_tile(const tri_ternary_task *task, size_t first, size_t tokens,
                         float (*values)[PANEL_ROWS]) {
    const size_t rows = task->rows;
    const bool add = task->add;
    for (size_t t = 0; t < tokens; t++) {
        float *out = task->values + (first + t) * task->out_stride;
        UNROLLED (size_t v = 0; v < PANEL_VECTORS; v++) {
            if (v * LANES < rows)
                deliver_values(out + v * LANES, load(values[t] + v * LANES), rows - v * LANES, add);
            store(values[t] + v * LANES, splat(0));
        }
    }
}

// After the rows' last panel a tile's values are stored at once, so that those cache misses overlap
// with the next tile's arithmetic.
static void multiply_grouped_panel(const tri_ternary_task *task, grouped_pass pass, bool last) {
    for (size_t first = 0; first < task->tokens;) {
        const size_t taken = next_tile(task->tokens - first);
        for (size_t g = 0; g < pass.groups; g++) {
            switch (taken) {
            case 1: multiply_grouped_tile(&pass, g, 1); break;
            case 2: multiply_grouped_tile(&pass, g, 2); break;
            case 3: multiply_grouped_tile(&pass, g, 3); break;
            case 4: multiply_grouped_tile(&pass, g, 4); break;
            case 5: multiply_grouped_tile(&pass, g, 5); break;
            default: multiply_grouped_tile(&pass, g, TILE_TOKENS); break;
            }
        }
        if (last) deliver_tile(task, first, taken, pass.values);
        first += taken;
        pass.codes += taken * pass.stride;
        pass.terms += taken * pass.stride;
        pass.values += taken;
    }
}

static void widen_scales(const tri_ternary_task *task, size_t first_group, size_t groups,
                         grouped_scratch *scratch) {
    const size_t row_groups = tri_row_groups(task->cols, task->group);
    UNROLLED (size_t v = 0; v < PANEL_VECTORS; v++) {
        const size_t row = v * LANES < task->rows ? v * LANES : 0;
        const uint16_t *scales = task->scales + tri_scale_index(row_groups, row, first_group);
        for (size_t g = 0; g < groups; g++, scales += TRI_SCALE_ROWS) {
            prefetch_far((uintptr_t)scales + PANEL_ROWS * row_groups * sizeof *scales);
            scratch->scales[g][v] = load_f16(scales);
        }
    }
}

static void multiply_grouped_rows(const tri_ternary_task *task) {
    grouped_scratch *scratch = task->scratch;
    const size_t row_beats = tri_row_beats(task->cols);
    for (size_t b = 0; b < row_beats; b += PANEL_BEATS) {
        const size_t beats = tri_min(row_beats - b, PANEL_BEATS);
        const size_t first_group = b * TRI_BEAT_COLS / task->group;
        const grouped_pass pass = {
            .scratch = scratch,
            .groups = beats * TRI_BEAT_COLS / task->group,
            .group_cols = task->group,
            .stride = tri_arranged_bytes(task->cols),
            .codes = task->arranged + b * TRI_BEAT_COLS,
            .terms = (const int8_t *)(terms_of(task->arranged, task->cols) + first_group),
            .values = scratch->values,
            .upcoming = panel_prefetcher(task, b),
        };
        expand_panel(task->beats + b, task->rows, row_beats, beats, &scratch->panel);
        widen_scales(task, first_group, pass.groups, scratch);
        multiply_grouped_panel(task, pass, b + beats == row_beats);
    }
}

static void multiply_grouped_batch(const tri_ternary_task *task) {
    grouped_scratch *scratch = task->scratch;
    memset(scratch->values, 0, tri_min(task->tokens, PANEL_TOKENS) * sizeof *scratch->values);
    for_each_panel(task, multiply_grouped_rows);
}

static const tri_ternary_kernel GROUPED_BATCH = {arrange_grouped_batch, multiply_grouped_batch,
                                                 .row_tile = PANEL_ROWS, .token_tile = 1};
