// What the two ARM kernel sets share: everything but the multiplication of bytes.
#pragma once

#include <arm_neon.h>

#include "kernel/vector/common.h"

// ---- Layouts (layout.c) ----

// In each run of 128 codes, byte 16k + j is column 8j + k: bit k of byte j of two beats' planes.
void tri_arm_arrange_single(const tri_arrange_task *task);

// The sum of a token's codes, which tri_arm_arrange_single keeps after them.
TILE int32_t code_sum(const int8_t *arranged, size_t cols) {
    int32_t sum;
    memcpy(&sum, arranged + tri_arranged_bytes(cols) - TRI_CACHE_LINE, sizeof sum);
    return sum;
}

// A panel is [word][group of 4 rows][row][4 columns] of int8 weights. In each run of 32 columns,
// word k holds columns k, 8 + k, 16 + k and 24 + k. The codes are arranged in the same words.
enum { PANEL_GROUPS = 4, PANEL_ROWS = 16, BEAT_WORDS = 16 };

void tri_arm_arrange_batch(const tri_arrange_task *task);

// Expands `beats` beats from `first_beat` on. The last of the `rows` rows fills the rest.
void tri_arm_expand(const tri_beat *first_row, size_t row_beats, size_t rows, size_t first_beat,
                    size_t beats, int8_t *panel);

// ---- The float kernels (floats.c) ----

extern const tri_row_kernels tri_arm_row;
void tri_arm_dense(const tri_dense_task *task);
void tri_arm_attend(const tri_attention_task *task);
void tri_arm_delta(const tri_delta_task *task);
uint64_t tri_arm_stream(const void *bytes, size_t size);

// ---- Small steps ----

// How far ahead of its loads a kernel asks for the weights, in bytes.
enum { AHEAD = 4096 };

// Lane i is the sum of the lanes of vectors[i].
TILE int32x4_t total_each(const int32x4_t vectors[4]) {
    return vpaddq_s32(vpaddq_s32(vectors[0], vectors[1]), vpaddq_s32(vectors[2], vectors[3]));
}

// These touch the first `count` sums, or four if that is fewer.
TILE void store_sums(int32_t *out, int32x4_t sums, size_t count) {
    if (count >= 4) {
        vst1q_s32(out, sums);
        return;
    }
    UNROLLED (size_t lane = 0; lane < 3; lane++)
        if (lane < count) out[lane] = sums[lane];
}

TILE void add_to_sums(int32_t *out, int32x4_t sums, size_t count) {
    if (count >= 4) {
        vst1q_s32(out, vaddq_s32(vld1q_s32(out), sums));
        return;
    }
    UNROLLED (size_t lane = 0; lane < 3; lane++)
        if (lane < count) out[lane] += sums[lane];
}
