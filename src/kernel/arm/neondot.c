// NEON with the dot product of bytes: Cortex-A55 and A75 onwards, the Raspberry Pi 5, Apple's.
// Every accumulator has 32 bits.
#include "kernel/arm/arm.h"
#include "os/cpu.h"

TILE int32x4_t add_products(int32x4_t sums, uint8x16_t small, int8x16_t codes) {
    return vdotq_s32(sums, vreinterpretq_s8_u8(small), codes);
}

// ---- One token ----

// The middle fields are masked where they lie, so their sums are 4 and 16 times too large.
typedef struct field_sums {
    int32x4_t ones, fours, sixteens;
} field_sums;

// A step adds 8 products of at most 32 * 128 to a lane of `sixteens`, so it holds the widest row.
enum { FIELD_STEPS = TRI_MAX_COLS / 128 };
_Static_assert(FIELD_STEPS * 8 * 32 * 128 <= INT32_MAX, "a lane would overflow");

TILE void add_fields(field_sums *sums, uint8x16_t fields, const int8x16_t x[4]) {
    sums->ones = add_products(sums->ones, vandq_u8(fields, vdupq_n_u8(0x03)), x[0]);
    sums->fours = add_products(sums->fours, vandq_u8(fields, vdupq_n_u8(0x0C)), x[1]);
    sums->sixteens = add_products(sums->sixteens, vandq_u8(fields, vdupq_n_u8(0x30)), x[2]);
    sums->ones = add_products(sums->ones, vshrq_n_u8(fields, 6), x[3]);
}

TILE int32x4_t add_field_sums(int32x4_t total, field_sums sums) {
    return vsraq_n_s32(vsraq_n_s32(vaddq_s32(total, sums.ones), sums.fours, 2), sums.sixteens, 4);
}

// A step's first beat has lanes 0 and 1 to itself.
typedef field_sums step_sums;

TILE void add_step_fields(step_sums *sums, size_t groups, uint8x16_t fields, const int8x16_t x[4]) {
    (void)groups;
    add_fields(sums, fields, x);
}

TILE int32x4_t add_group_sums(int32x4_t total, const step_sums sums[4], size_t groups, size_t g) {
    int32x4_t rows[4];
    UNROLLED (size_t row = 0; row < 4; row++) rows[row] = add_field_sums(vdupq_n_s32(0), sums[row]);
    if (groups == 1) return vaddq_s32(total, total_each(rows));
    return vaddq_s32(total,
                     vuzpq_s32(vpaddq_s32(rows[0], rows[1]), vpaddq_s32(rows[2], rows[3])).val[g]);
}

#include "kernel/arm/grouped_single.h"
#include "kernel/arm/ternary_single.h"

// ---- A few tokens, with group scales ----

// The lane must be a literal.
TILE int32x4_t add_word(int32x4_t sums, int8x16_t weights, int8x16_t words, size_t lane) {
    switch (lane) {
    case 0: return vdotq_laneq_s32(sums, weights, words, 0);
    case 1: return vdotq_laneq_s32(sums, weights, words, 1);
    case 2: return vdotq_laneq_s32(sums, weights, words, 2);
    default: return vdotq_laneq_s32(sums, weights, words, 3);
    }
}

TILE int32x4_t add_field(int32x4_t sums, uint8x16_t small, const int8_t *run, size_t word) {
    return add_word(sums, vreinterpretq_s8_u8(small), vld1q_s8(run + word / 4 * 16), word % 4);
}

// Field f of each byte meets word 2f + parity of a run of 32 codes.
TILE void add_quad_fields(field_sums *sums, uint8x16_t fields, const int8_t *run, size_t parity) {
    sums->ones = add_field(sums->ones, vandq_u8(fields, vdupq_n_u8(0x03)), run, parity);
    sums->fours = add_field(sums->fours, vandq_u8(fields, vdupq_n_u8(0x0C)), run, 2 + parity);
    sums->sixteens = add_field(sums->sixteens, vandq_u8(fields, vdupq_n_u8(0x30)), run, 4 + parity);
    sums->ones = add_field(sums->ones, vshrq_n_u8(fields, 6), run, 6 + parity);
}

#include "kernel/arm/grouped_few.h"

// ---- A batch ----

enum { TILE_TOKENS = 4, PANEL_BEATS = 16 };

TILE void multiply_panel(const int8_t *panel, size_t beats, const int8_t *codes, size_t stride,
                         size_t tokens, int32x4_t sums[][PANEL_QUADS]) {
    UNROLLED (size_t token = 0; token < tokens; token++)
        UNROLLED (size_t quad = 0; quad < PANEL_QUADS; quad++) sums[token][quad] = vdupq_n_s32(0);
    for (const int8_t *end = codes + beats * TRI_BEAT_COLS; codes < end; codes += 16) {
        int8x16_t words[TILE_TOKENS];
        UNROLLED (size_t token = 0; token < tokens; token++)
            words[token] = vld1q_s8(codes + token * stride);
        UNROLLED (size_t lane = 0; lane < 4; lane++) {
            UNROLLED (size_t quad = 0; quad < PANEL_QUADS; quad++) {
                const int8x16_t weights = vld1q_s8(panel);
                panel += sizeof weights;
                UNROLLED (size_t token = 0; token < tokens; token++)
                    sums[token][quad] = add_word(sums[token][quad], weights, words[token], lane);
            }
        }
    }
}

#include "kernel/arm/grouped_batch.h"
#include "kernel/arm/ternary_batch.h"

// ---- The screen ----

TILE int32x4_t add_slice(int32x4_t total, const uint8x16_t codes[8], const int8_t *vector) {
    UNROLLED (size_t group = 0; group < 8; group++)
        total = add_products(total, codes[group], vld1q_s8(vector + 64 * group));
    return total;
}

#include "kernel/arm/screen.h"
#include "kernel/arm/sparse.h"

// All that the two sets share.
#define OTHER_KERNELS                                                                      \
    .sparse = &SPARSE, .screen = screen, .dense = tri_arm_dense, .attend = tri_arm_attend, \
    .delta = tri_arm_delta, .row = &tri_arm_row, .stream = tri_arm_stream

const tri_kernels tri_neondot_kernels = {
    .name = "neondot",
    .cpu_features = TRI_CPU_NEON | TRI_CPU_NEONDOT,
    .ternary = {{1, &SINGLE}, {3, &BATCH}},
    .grouped = {{1, &GROUPED_SINGLE}, {2, &GROUPED_FEW}, {5, &GROUPED_BATCH}},
    OTHER_KERNELS,
};

// The same, with the matrix instruction for many tokens: Neoverse V1 and N2 onwards, Apple's M2.
const tri_kernels tri_i8mm_kernels = {
    .name = "i8mm",
    .cpu_features = TRI_CPU_NEON | TRI_CPU_NEONDOT | TRI_CPU_I8MM,
    .ternary = {{1, &SINGLE}, {3, &tri_i8mm_products}},
    .grouped = {{1, &GROUPED_SINGLE}, {2, &GROUPED_FEW}, {4, &tri_i8mm_products}},
    OTHER_KERNELS,
};
