// Ternary products for many tokens with smmla, which multiplies two tokens by two rows over eight
// columns: twice the work of a dot product.
//
// A panel of weights is expanded to int8 in the first-level cache, and meets the tokens in tiles of
// eight by eight. Step k of a beat takes its columns k, 8 + k, ..., 56 + k: bit k of each byte.
#include "kernel/arm/arm.h"

enum {
    PAIRS = 4, // of tokens or of rows, in a tile
    SIDE = 2 * PAIRS,
    BEAT_STEPS = 8,
    PANEL_TILES = 4,
    BLOCK_ROWS = PANEL_TILES * SIDE,
    PANEL_BEATS = 8,
    BLOCK_TOKENS = 256
};

// A step's bytes for a tile's tokens or rows.
typedef struct step {
    int8x16_t pairs[PAIRS];
} step;

// [pair of tokens][pair of rows], each with the first token's two rows and then the second's.
typedef union tile_results {
    int32x4_t sums[PAIRS][PAIRS];
    float32x4_t values[PAIRS][PAIRS];
} tile_results;

typedef struct pair_scratch {
    step weights[PANEL_TILES][PANEL_BEATS * BEAT_STEPS];
    float32x4_t scales[PANEL_TILES][PANEL_BEATS][PAIRS]; // the weights', in the results' order
    tile_results results[BLOCK_TOKENS / SIDE][PANEL_TILES];
} pair_scratch;

_Static_assert(sizeof(pair_scratch) <= TRI_TERNARY_SCRATCH, "it must fit the scratch");
_Static_assert(PANEL_BEATS % 2 == 0, "a panel holds whole groups");

// ---- Codes: for 8 tokens, the steps and then [group][pair] scales in the results' order ----

TILE const float32x4_t *code_scales_of(const int8_t *arranged, size_t cols) {
    return (const float32x4_t *)((const step *)arranged + tri_row_beats(cols) * BEAT_STEPS);
}

// An odd token is paired with itself.
static void arrange_pairs(const tri_arrange_task *task) {
    const size_t beats = tri_row_beats(task->cols);
    const size_t groups = tri_row_groups(task->cols, task->group);
    float32x4_t *scales = (float32x4_t *)code_scales_of(task->arranged, task->cols);
    for (size_t first = 0; first < task->tokens; first += 2) {
        const size_t pair = first / 2, second = tri_min(first + 1, task->tokens - 1);
        step *steps = (step *)task->arranged;
        for (size_t beat = 0; beat < beats; beat++, steps += BEAT_STEPS) {
            const int8_t *codes = task->codes + beat * TRI_BEAT_COLS;
            const int8x16x4_t a = vld4q_s8(codes + first * task->stride);
            const int8x16x4_t b = vld4q_s8(codes + second * task->stride);
            UNROLLED (size_t k = 0; k < 4; k++) {
                steps[k].pairs[pair] = vuzp1q_s8(a.val[k], b.val[k]);
                steps[4 + k].pairs[pair] = vuzp2q_s8(a.val[k], b.val[k]);
            }
        }
        for (size_t g = 0; g < groups; g++)
            scales[g * PAIRS + pair] = vcombine_f32(vdup_n_f32(task->scales[first * groups + g]),
                                                    vdup_n_f32(task->scales[second * groups + g]));
    }
}

// ---- Weights. From here on a task is a block: at most BLOCK_ROWS by BLOCK_TOKENS. ----

// The last row stands in for missing ones. vtst gives -1 for a set bit.
static void expand_tile(const tri_ternary_task *task, size_t tile, size_t first_beat,
                        size_t beats) {
    const size_t row_beats = tri_row_beats(task->cols);
    const tri_beat *rows[SIDE];
    UNROLLED (size_t i = 0; i < SIDE; i++)
        rows[i] = task->beats + tri_min(tile * SIDE + i, task->rows - 1) * row_beats + first_beat;
    // The next block's rows are fetched in memory order, at the pace of these.
    const size_t ahead = BLOCK_ROWS * (row_beats + first_beat) + tile * SIDE * beats;
    step *steps = ((pair_scratch *)task->scratch)->weights[tile];
    for (size_t beat = 0; beat < beats; beat++, steps += BEAT_STEPS) {
        const uintptr_t upcoming = (uintptr_t)task->beats + (ahead + SIDE * beat) * TRI_BEAT_BYTES;
        prefetch_far(upcoming);
        prefetch_far(upcoming + TRI_CACHE_LINE);
        uint8x16_t pos[PAIRS], neg[PAIRS];
        UNROLLED (size_t pair = 0; pair < PAIRS; pair++) {
            const uint64x2_t first = vld1q_u64(&rows[2 * pair][beat].pos);
            const uint64x2_t second = vld1q_u64(&rows[2 * pair + 1][beat].pos);
            pos[pair] = vreinterpretq_u8_u64(vzip1q_u64(first, second));
            neg[pair] = vreinterpretq_u8_u64(vzip2q_u64(first, second));
        }
        UNROLLED (size_t k = 0; k < BEAT_STEPS; k++) {
            const uint8x16_t bit = vdupq_n_u8((uint8_t)(1 << k));
            UNROLLED (size_t pair = 0; pair < PAIRS; pair++)
                steps[k].pairs[pair] = vreinterpretq_s8_u8(
                    vsubq_u8(vtstq_u8(neg[pair], bit), vtstq_u8(pos[pair], bit)));
        }
    }
}

static void widen_scales(const tri_ternary_task *task, size_t tile, size_t first_group,
                         size_t groups) {
    const size_t row_groups = tri_row_groups(task->cols, task->group);
    const uint16_t *f16 = task->scales + tri_scale_index(row_groups, tile * SIDE, first_group);
    for (size_t g = 0; g < groups; g++, f16 += TRI_SCALE_ROWS) {
        float32x4_t *out = ((pair_scratch *)task->scratch)->scales[tile][g];
        UNROLLED (size_t quad = 0; quad < 2; quad++) {
            const float32x4_t scales = load_scales(f16 + 4 * quad);
            out[2 * quad] = vcombine_f32(vget_low_f32(scales), vget_low_f32(scales));
            out[2 * quad + 1] = vcombine_f32(vget_high_f32(scales), vget_high_f32(scales));
        }
    }
}

// ---- A tile. `pairs` counts its pairs of tokens, and is a constant where these are inlined. ----

// Two steps at a time: with more, GCC 12 moves the sums from register to register.
TILE void add_beats(int32x4_t sums[][PAIRS], size_t pairs, const step *codes, const step *weights,
                    size_t beats) {
    const step *end = weights + beats * BEAT_STEPS;
    do {
        UNROLLED (size_t k = 0; k < 2; k++)
            UNROLLED (size_t t = 0; t < pairs; t++)
                UNROLLED (size_t r = 0; r < PAIRS; r++)
                    sums[t][r] = vmmlaq_s32(sums[t][r], codes[k].pairs[t], weights[k].pairs[r]);
        codes += 2;
        weights += 2;
    } while (weights < end);
}

// A tile's share of a panel.
typedef struct tile_work {
    const step *codes, *weights;
    const float32x4_t *code_scales, *weight_scales;
    size_t beats, group_beats; // the latter is 0 with one scale
    tile_results *results;
} tile_work;

TILE void add_groups(tile_work w, size_t pairs) {
    for (size_t beat = 0; beat < w.beats; beat += w.group_beats) {
        int32x4_t sums[PAIRS][PAIRS];
        UNROLLED (size_t t = 0; t < pairs; t++)
            UNROLLED (size_t r = 0; r < PAIRS; r++) sums[t][r] = vdupq_n_s32(0);
        add_beats(sums, pairs, w.codes + beat * BEAT_STEPS, w.weights + beat * BEAT_STEPS,
                  w.group_beats);
        float32x4_t weight_scales[PAIRS];
        UNROLLED (size_t r = 0; r < PAIRS; r++) weight_scales[r] = w.weight_scales[r];
        UNROLLED (size_t t = 0; t < pairs; t++) {
            const float32x4_t code_scales = w.code_scales[t];
            UNROLLED (size_t r = 0; r < PAIRS; r++)
                w.results->values[t][r] =
                    vfmaq_f32(w.results->values[t][r], vcvtq_f32_s32(sums[t][r]),
                              vmulq_f32(code_scales, weight_scales[r]));
        }
        w.code_scales += PAIRS;
        w.weight_scales += PAIRS;
    }
}

TILE void multiply_tile(tile_work w, size_t pairs) {
    if (w.group_beats) {
        add_groups(w, pairs);
        return;
    }
    int32x4_t sums[PAIRS][PAIRS];
    UNROLLED (size_t t = 0; t < pairs; t++)
        UNROLLED (size_t r = 0; r < PAIRS; r++) sums[t][r] = w.results->sums[t][r];
    add_beats(sums, pairs, w.codes, w.weights, w.beats);
    UNROLLED (size_t t = 0; t < pairs; t++)
        UNROLLED (size_t r = 0; r < PAIRS; r++) w.results->sums[t][r] = sums[t][r];
}

// ---- A block ----

static void multiply_panel(const tri_ternary_task *task, size_t first_beat, size_t beats) {
    pair_scratch *scratch = task->scratch;
    const size_t tiles = tri_ceil_div(task->rows, SIDE), group_beats = task->group / TRI_BEAT_COLS;
    const size_t first_group = group_beats ? first_beat / group_beats : 0;
    for (size_t tile = 0; tile < tiles; tile++) {
        expand_tile(task, tile, first_beat, beats);
        if (group_beats) widen_scales(task, tile, first_group, beats / group_beats);
    }
    for (size_t token = 0; token < task->tokens; token += SIDE) {
        const int8_t *arranged = task->arranged + token * tri_arranged_bytes(task->cols);
        const size_t pairs = tri_ceil_div(task->tokens - token, 2);
        tile_work w = {.codes = (const step *)arranged + first_beat * BEAT_STEPS,
                       .code_scales = code_scales_of(arranged, task->cols) + first_group * PAIRS,
                       .beats = beats,
                       .group_beats = group_beats};
        for (size_t tile = 0; tile < tiles; tile++) {
            w.weights = scratch->weights[tile];
            w.weight_scales = scratch->scales[tile][0];
            w.results = &scratch->results[token / SIDE][tile];
            switch (pairs) {
            case 1: multiply_tile(w, 1); break;
            case 2: multiply_tile(w, 2); break;
            case 3: multiply_tile(w, 3); break;
            default: multiply_tile(w, PAIRS); break;
            }
        }
    }
}

static void deliver(const tri_ternary_task *task) {
    const pair_scratch *scratch = task->scratch;
    for (size_t token = 0; token < task->tokens; token++) {
        for (size_t row = 0; row < task->rows; row += 4) {
            const tile_results *tile = &scratch->results[token / SIDE][row / SIDE];
            const int32x4_t *pair = &tile->sums[token % SIDE / 2][row % SIDE / 2];
            const int32x4_t quad =
                token % 2 ? vcombine_s32(vget_high_s32(pair[0]), vget_high_s32(pair[1]))
                          : vcombine_s32(vget_low_s32(pair[0]), vget_low_s32(pair[1]));
            if (task->group)
                store_values(task, token, row, vreinterpretq_f32_s32(quad));
            else
                store_sums(task->sums + token * task->out_stride + row, quad, task->rows - row);
        }
    }
}

static void multiply(const tri_ternary_task *task) {
    pair_scratch *scratch = task->scratch;
    const size_t row_beats = tri_row_beats(task->cols);
    for (size_t token = 0; token < task->tokens; token += BLOCK_TOKENS) {
        for (size_t row = 0; row < task->rows; row += BLOCK_ROWS) {
            const tri_ternary_task block =
                tri_ternary_part(task, row, tri_min(BLOCK_ROWS, task->rows - row), token,
                                 tri_min(BLOCK_TOKENS, task->tokens - token));
            memset(scratch->results, 0,
                   tri_ceil_div(block.tokens, SIDE) * sizeof *scratch->results);
            for (size_t beat = 0; beat < row_beats; beat += PANEL_BEATS)
                multiply_panel(&block, beat, tri_min(PANEL_BEATS, row_beats - beat));
            deliver(&block);
        }
    }
}

const tri_ternary_kernel tri_i8mm_products = {arrange_pairs, multiply, .row_tile = BLOCK_ROWS,
                                              .token_tile = SIDE};
