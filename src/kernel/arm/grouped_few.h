// The product with group scales for a few tokens, with the dot product of bytes.
//
// The beats of a quad are transposed, so that a lane holds 32 columns of one row and a group's sums
// need no adding across lanes. The planes then become 2-bit fields, as in ternary_single.h, which
// serve every token of the tile.
//
// The including file supplies field_sums, add_field_sums and add_quad_fields.
#pragma once

#include "kernel/arm/arm.h"

enum { FEW_TOKENS = 4 };

TILE void add_beat(field_sums sums[FEW_TOKENS], size_t tokens, quad_planes planes,
                   const int8_t *codes, size_t stride) {
    UNROLLED (size_t run = 0; run < 2; run++) {
        UNROLLED (size_t parity = 0; parity < 2; parity++) {
            const uint8x16_t fields = fields_of(planes.pos[run], planes.neg[run], parity);
            UNROLLED (size_t token = 0; token < tokens; token++)
                add_quad_fields(&sums[token], fields, codes + token * stride + 32 * run, parity);
        }
    }
}

TILE void multiply_quad(const tri_ternary_task *task, size_t first_row, size_t first_token,
                        size_t tokens) {
    const size_t beats = tri_row_beats(task->cols), stride = tri_arranged_bytes(task->cols);
    const size_t groups = tri_row_groups(task->cols, task->group);
    const tri_beat *rows[4];
    UNROLLED (size_t i = 0; i < 4; i++)
        rows[i] = task->beats + tri_min(first_row + i, task->rows - 1) * beats;
    const uint16_t *scales = task->scales + tri_scale_index(groups, first_row, 0);
    const int8_t *codes = task->arranged + first_token * stride;
    const int8_t *terms = codes + group_terms_offset(task->cols);

    float32x4_t values[FEW_TOKENS] = {0};
    for (size_t beat = 0; beat < beats; scales += TRI_SCALE_ROWS, terms += sizeof(group_terms)) {
        field_sums sums[FEW_TOKENS] = {0};
        const size_t end = beat + task->group / TRI_BEAT_COLS;
        do {
            prefetch((uintptr_t)rows[0] + AHEAD + beat * TRI_CACHE_LINE);
            add_beat(sums, tokens, load_quad(rows, beat), codes + beat * TRI_BEAT_COLS, stride);
        } while (++beat < end);
        UNROLLED (size_t token = 0; token < tokens; token++) {
            const group_terms group = load_terms(terms + token * stride);
            values[token] =
                join_group(values[token], add_field_sums(vdupq_n_s32(group.minus_sum), sums[token]),
                           group.scale, load_scales(scales));
        }
    }
    UNROLLED (size_t token = 0; token < tokens; token++)
        store_values(task, first_token + token, first_row, values[token]);
}

static void multiply_grouped_few(const tri_ternary_task *task) {
    for (size_t row = 0; row < task->rows; row += 4) {
        for (size_t token = 0; token < task->tokens; token += FEW_TOKENS) {
            switch (task->tokens - token) {
            case 1: multiply_quad(task, row, token, 1); break;
            case 2: multiply_quad(task, row, token, 2); break;
            case 3: multiply_quad(task, row, token, 3); break;
            default: multiply_quad(task, row, token, FEW_TOKENS); break;
            }
        }
    }
}

static const tri_ternary_kernel GROUPED_FEW = {tri_arm_arrange_grouped_batch, multiply_grouped_few,
                                               .row_tile = TRI_SCALE_ROWS, .token_tile = 1};
