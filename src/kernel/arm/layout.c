// Puts codes and weights in the orders that arm.h describes.
#include "kernel/arm/arm.h"

void tri_arm_arrange_single(const tri_arrange_task *task) {
    const int8_t *codes = task->codes;
    const size_t cols = task->cols;
    int8_t *arranged = task->arranged;
    int32x4_t total = vdupq_n_s32(0);
    for (size_t col = 0; col < cols; col += 2 * TRI_BEAT_COLS) {
        const int8x16x4_t first = vld4q_s8(codes + col);
        int8x16x4_t second = {0};
        if (col + TRI_BEAT_COLS < cols) second = vld4q_s8(codes + col + TRI_BEAT_COLS);
        int16x8_t sums = vdupq_n_s16(0); // 16 codes a lane
        UNROLLED (size_t k = 0; k < 4; k++) {
            vst1q_s8(arranged + col + 16 * k, vuzp1q_s8(first.val[k], second.val[k]));
            vst1q_s8(arranged + col + 16 * (k + 4), vuzp2q_s8(first.val[k], second.val[k]));
            sums = vpadalq_s8(vpadalq_s8(sums, first.val[k]), second.val[k]);
        }
        total = vpadalq_s16(total, sums);
    }
    const int32_t sum = vaddvq_s32(total);
    memcpy(arranged + tri_arranged_bytes(cols) - TRI_CACHE_LINE, &sum, sizeof sum);
}

void tri_arm_arrange_batch(const tri_arrange_task *task) {
    const int8_t *codes = task->codes;
    const size_t cols = task->cols;
    int8_t *arranged = task->arranged;
    const uint8x16_t low = {0, 8, 16, 24, 1, 9, 17, 25, 2, 10, 18, 26, 3, 11, 19, 27};
    const uint8x16_t high = vaddq_u8(low, vdupq_n_u8(4));
    for (size_t col = 0; col < tri_round_up(cols, TRI_BEAT_COLS); col += 32) {
        const int8x16x2_t run = vld1q_s8_x2(codes + col);
        vst1q_s8(arranged + col, vqtbl2q_s8(run, low));
        vst1q_s8(arranged + col + 16, vqtbl2q_s8(run, high));
    }
}

static void append_group_terms(const tri_arrange_task *task) {
    int8_t *after_codes = task->arranged + group_terms_offset(task->cols);
    for (size_t g = 0; g < tri_row_groups(task->cols, task->group); g++) {
        int16x8_t sums = vdupq_n_s16(0);
        for (size_t col = g * task->group; col < (g + 1) * task->group; col += 16)
            sums = vpadalq_s8(sums, vld1q_s8(task->codes + col));
        const group_terms terms = {task->scales[g], -vaddlvq_s16(sums)};
        memcpy(after_codes + g * sizeof terms, &terms, sizeof terms);
    }
}

void tri_arm_arrange_grouped_single(const tri_arrange_task *task) {
    tri_arm_arrange_single(task);
    append_group_terms(task);
}

void tri_arm_arrange_grouped_batch(const tri_arrange_task *task) {
    tri_arm_arrange_batch(task);
    append_group_terms(task);
}

enum { WORD_BYTES = 4 * PANEL_ROWS };

// 32 columns of four rows. vtst gives -1 for a set bit.
TILE void expand_run(uint8x16_t pos, uint8x16_t neg, int8_t *words) {
    UNROLLED (size_t k = 0; k < 8; k++) {
        const uint8x16_t bit = vdupq_n_u8((uint8_t)(1 << k));
        const uint8x16_t weights = vsubq_u8(vtstq_u8(neg, bit), vtstq_u8(pos, bit));
        vst1q_s8(words + k * WORD_BYTES, vreinterpretq_s8_u8(weights));
    }
}

// The rows are transposed while they are still bits, which is a quarter of the work.
void tri_arm_expand(const tri_beat *first_row, size_t row_beats, size_t rows, size_t first_beat,
                    size_t beats, int8_t *panel) {
    for (size_t quad = 0; quad < PANEL_QUADS; quad++) {
        const tri_beat *from[4];
        UNROLLED (size_t i = 0; i < 4; i++)
            from[i] = first_row + tri_min(4 * quad + i, rows - 1) * row_beats + first_beat;
        // The next panel's rows are fetched in memory order, at the pace of these.
        const size_t next_rows = PANEL_ROWS * (row_beats + first_beat) + 4 * quad * beats;
        for (size_t beat = 0; beat < beats; beat++) {
            prefetch((uintptr_t)first_row + (next_rows + 4 * beat) * TRI_BEAT_BYTES);
            const quad_planes planes = load_quad(from, beat);
            int8_t *words = panel + beat * BEAT_WORDS * WORD_BYTES + 16 * quad;
            expand_run(planes.pos[0], planes.neg[0], words);
            expand_run(planes.pos[1], planes.neg[1], words + 8 * WORD_BYTES);
        }
    }
}
