// What the ARM kernel sets share: everything but the multiplication of bytes.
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

// A quad is four rows, and a panel is [word][quad][row][4 columns] of int8 weights. In each run of
// 32 columns, word k holds columns k, 8 + k, 16 + k and 24 + k. The codes are arranged to match.
enum { PANEL_QUADS = 4, PANEL_ROWS = 16, BEAT_WORDS = 16 };

void tri_arm_arrange_batch(const tri_arrange_task *task);

// With group scales the codes lie in one of the orders above, and these follow, one for each group.
typedef struct group_terms {
    float scale;
    int32_t minus_sum; // of the group's codes
} group_terms;

void tri_arm_arrange_grouped_single(const tri_arrange_task *task);
void tri_arm_arrange_grouped_batch(const tri_arrange_task *task);

TILE size_t group_terms_offset(size_t cols) {
    return tri_round_up(cols, TRI_MAX_GROUP);
}

TILE group_terms load_terms(const int8_t *at) {
    group_terms terms;
    memcpy(&terms.scale, at, sizeof terms.scale);
    memcpy(&terms.minus_sum, at + sizeof terms.scale, sizeof terms.minus_sum);
    return terms;
}

// Expands `beats` beats from `first_beat` on. The last of the `rows` rows fills the rest.
void tri_arm_expand(const tri_beat *first_row, size_t row_beats, size_t rows, size_t first_beat,
                    size_t beats, int8_t *panel);

// ---- The float kernels (floats.c) ----

extern const tri_row_kernels tri_arm_row;
void tri_arm_dense(const tri_dense_task *task);
void tri_arm_attend(const tri_attention_task *task);
void tri_arm_delta(const tri_delta_task *task);
uint64_t tri_arm_stream(const void *bytes, size_t size);

// ---- The products on the matrix instruction, with one scale or group scales (i8mm.c) ----

extern const tri_ternary_kernel tri_i8mm_products;

// ---- Small steps ----

// How far ahead of its loads a kernel asks for the weights, in bytes.
enum { AHEAD = 4096 };

// A beat of a quad, transposed: lane i holds row i's bits for one run of 32 columns.
typedef struct quad_planes {
    uint8x16_t pos[2], neg[2];
} quad_planes;

TILE quad_planes load_quad(const tri_beat *const rows[4], size_t beat) {
    uint32x4_t row[4];
    UNROLLED (size_t i = 0; i < 4; i++)
        row[i] = vreinterpretq_u32_u64(vld1q_u64(&rows[i][beat].pos));
    const uint32x4x2_t even = vzipq_u32(row[0], row[2]), odd = vzipq_u32(row[1], row[3]);
    const uint32x4x2_t pos = vzipq_u32(even.val[0], odd.val[0]);
    const uint32x4x2_t neg = vzipq_u32(even.val[1], odd.val[1]);
    return (quad_planes){{vreinterpretq_u8_u32(pos.val[0]), vreinterpretq_u8_u32(pos.val[1])},
                         {vreinterpretq_u8_u32(neg.val[0]), vreinterpretq_u8_u32(neg.val[1])}};
}

// The weights at the even bits of each byte, or at the odd, as 2-bit fields that hold w + 1.
TILE uint8x16_t fields_of(uint8x16_t pos, uint8x16_t neg, size_t parity) {
    const uint8x16_t bits = vdupq_n_u8(parity ? 0xAA : 0x55);
    return parity ? vhaddq_u8(vandq_u8(bits, pos), vbicq_u8(bits, neg))
                  : vaddq_u8(vandq_u8(bits, pos), vbicq_u8(bits, neg));
}

TILE float32x4_t load_scales(const uint16_t *f16) {
    return vcvt_f32_f16(vreinterpret_f16_u16(vld1_u16(f16)));
}

TILE float32x4_t join_group(float32x4_t values, int32x4_t sums, float code_scale,
                            float32x4_t weight_scales) {
    return vfmaq_f32(values, vcvtq_f32_s32(sums), vmulq_n_f32(weight_scales, code_scale));
}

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

// Sets or adds to a token's values for the quad at `row`, as far as the task has those rows.
static inline void store_values(const tri_ternary_task *task, size_t token, size_t row,
                                float32x4_t values) {
    if (row >= task->rows) return;
    float *out = task->values + token * task->out_stride + row;
    if (row + 4 <= task->rows) {
        vst1q_f32(out, task->add ? vaddq_f32(vld1q_f32(out), values) : values);
        return;
    }
    for (size_t lane = 0; row + lane < task->rows; lane++)
        out[lane] = task->add ? out[lane] + values[lane] : values[lane];
}
