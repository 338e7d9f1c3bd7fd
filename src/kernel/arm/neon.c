// Plain ARMv8.0 NEON: Cortex-A53 and A72, the Raspberry Pi 3 and 4. Bytes multiply into 16-bit
// lanes, which are widened before they can wrap. The most that a lane holds below zero is 32768,
// and a code of -128 against a factor that is never negative is what reaches it.
#include "kernel/arm/arm.h"
#include "os/cpu.h"

// ---- One token ----

// The second field is masked where it lies, so its sums are 4 times too large.
typedef struct field_sums {
    int16x8_t ones, fours;
} field_sums;

// A step adds 12 products of at most 2 * 128 to a lane of `ones`, and 4 of 8 * 128 to `fours`.
enum { FIELD_STEPS = 8 };
_Static_assert(FIELD_STEPS * 4 * 8 * 128 <= -INT16_MIN, "a lane would wrap");

TILE void add_halves(int16x8_t *low, int16x8_t *high, uint8x16_t small, int8x16_t codes) {
    const int8x16_t factors = vreinterpretq_s8_u8(small);
    *low = vmlal_s8(*low, vget_low_s8(factors), vget_low_s8(codes));
    *high = vmlal_high_s8(*high, factors, codes);
}

// A step's first beat is in the low half of each vector. The two sums may be the same.
TILE void add_fields_by_beat(field_sums *first, field_sums *second, uint8x16_t fields,
                             const int8x16_t x[4]) {
    const uint8x16_t lowest = vdupq_n_u8(0x03);
    add_halves(&first->ones, &second->ones, vandq_u8(fields, lowest), x[0]);
    add_halves(&first->fours, &second->fours, vandq_u8(fields, vdupq_n_u8(0x0C)), x[1]);
    add_halves(&first->ones, &second->ones, vandq_u8(vshrq_n_u8(fields, 4), lowest), x[2]);
    add_halves(&first->ones, &second->ones, vshrq_n_u8(fields, 6), x[3]);
}

TILE void add_fields(field_sums *sums, uint8x16_t fields, const int8x16_t x[4]) {
    add_fields_by_beat(sums, sums, fields, x);
}

// Brought to one scale, the two hold 16 products of 2 * 128 a step, which is the same bound.
TILE int32x4_t add_field_sums(int32x4_t total, field_sums sums) {
    return vpadalq_s16(total, vsraq_n_s16(sums.ones, sums.fours, 2));
}

typedef struct step_sums {
    field_sums by_group[2];
} step_sums;

_Static_assert(TRI_MAX_GROUP * 2 * 127 <= INT16_MAX, "a lane must hold a group's whole sum");

TILE void add_step_fields(step_sums *sums, size_t groups, uint8x16_t fields, const int8x16_t x[4]) {
    add_fields_by_beat(&sums->by_group[0], &sums->by_group[groups - 1], fields, x);
}

TILE int32x4_t add_group_sums(int32x4_t total, const step_sums sums[4], size_t groups, size_t g) {
    (void)groups;
    int16x8_t rows[4];
    UNROLLED (size_t row = 0; row < 4; row++)
        rows[row] = vsraq_n_s16(sums[row].by_group[g].ones, sums[row].by_group[g].fours, 2);
    return vpadalq_s16(total,
                       vpaddq_s16(vpaddq_s16(rows[0], rows[1]), vpaddq_s16(rows[2], rows[3])));
}

#include "kernel/arm/grouped_single.h"
#include "kernel/arm/ternary_single.h"

// ---- A batch ----

// The weights have a sign here, and a lane takes one product of at most 128 for each word.
enum { TILE_TOKENS = 3, PANEL_BEATS = 15 };
_Static_assert(PANEL_BEATS *BEAT_WORDS * 128 <= INT16_MAX, "a lane would wrap");

TILE void multiply_panel(const int8_t *panel, size_t beats, const int8_t *codes, size_t stride,
                         size_t tokens, int32x4_t sums[][PANEL_QUADS]) {
    // Each has two rows of four columns.
    int16x8_t low[TILE_TOKENS][PANEL_QUADS] = {0};
    int16x8_t high[TILE_TOKENS][PANEL_QUADS] = {0};
    for (const int8_t *end = codes + beats * TRI_BEAT_COLS; codes < end; codes += 4) {
        int8x16_t words[TILE_TOKENS];
        UNROLLED (size_t token = 0; token < tokens; token++) {
            int32_t word;
            memcpy(&word, codes + token * stride, sizeof word);
            words[token] = vreinterpretq_s8_s32(vdupq_n_s32(word));
        }
        UNROLLED (size_t quad = 0; quad < PANEL_QUADS; quad++) {
            const int8x16_t weights = vld1q_s8(panel);
            panel += sizeof weights;
            UNROLLED (size_t token = 0; token < tokens; token++) {
                low[token][quad] =
                    vmlal_s8(low[token][quad], vget_low_s8(weights), vget_low_s8(words[token]));
                high[token][quad] = vmlal_high_s8(high[token][quad], weights, words[token]);
            }
        }
    }
    UNROLLED (size_t token = 0; token < tokens; token++)
        UNROLLED (size_t quad = 0; quad < PANEL_QUADS; quad++)
            sums[token][quad] =
                vpaddq_s32(vpaddlq_s16(low[token][quad]), vpaddlq_s16(high[token][quad]));
}

#include "kernel/arm/grouped_batch.h"
#include "kernel/arm/ternary_batch.h"

// ---- The screen ----

// A lane takes 8 products of at most 31 * 128, which is 31744.
TILE int32x4_t add_slice(int32x4_t total, const uint8x16_t codes[8], const int8_t *vector) {
    int16x8_t low, high;
    UNROLLED (size_t group = 0; group < 8; group++) {
        const int8x16_t a = vreinterpretq_s8_u8(codes[group]), b = vld1q_s8(vector + 64 * group);
        low = group ? vmlal_s8(low, vget_low_s8(a), vget_low_s8(b))
                    : vmull_s8(vget_low_s8(a), vget_low_s8(b));
        high = group ? vmlal_high_s8(high, a, b) : vmull_high_s8(a, b);
    }
    return vpadalq_s16(vpadalq_s16(total, low), high);
}

#include "kernel/arm/screen.h"
#include "kernel/arm/sparse.h"

const tri_kernels tri_neon_kernels = {
    .name = "neon",
    .cpu_features = TRI_CPU_NEON,
    .ternary = {{1, &SINGLE}, {4, &BATCH}},
    .grouped = {{1, &GROUPED_SINGLE}, {3, &GROUPED_BATCH}},
    .sparse = &SPARSE,
    .screen = screen,
    .dense = tri_arm_dense,
    .attend = tri_arm_attend,
    .delta = tri_arm_delta,
    .row = &tri_arm_row,
    .stream = tri_arm_stream,
};
