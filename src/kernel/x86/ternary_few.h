// The ternary product for a few tokens: batched decoding, a draft, or the end of a prefill. It
// takes the steps of the one-token kernel, with an accumulator in a register for each token.
#pragma once

#include "kernel/x86/ternary_single.h"

enum {
    FEW_TOKENS = 8,
    TILE_ROWS = REGISTERS / (2 * FEW_TOKENS), // that share each load of the codes
    FEW_ROWS = 32,       // that meet one stretch of the codes before the next is read
    STRETCH_COLS = 2560, // of eight tokens' codes are 20 KB, and stay in the first-level cache
    STRETCH_STEPS = STRETCH_COLS / (STEP_BEATS * TRI_BEAT_COLS)
};

// An accumulator starts at minus the sum of its codes. In 16 bits it may then wrap on the way, but
// it ends as a sum of weight * code, to which each of a step's 8 dots adds two products.
_Static_assert(STRETCH_STEPS * 8 * 2 * 128 <= INT16_MAX, "an accumulator holds a stretch");

// Some columns of every row, in beats.
typedef struct stretch {
    size_t first, end;
    bytes opening[FEW_TOKENS];
} stretch;

typedef struct few_scratch {
    int32_t sums[FEW_ROWS][FEW_TOKENS];
    stretch stretches[TRI_MAX_COLS / STRETCH_COLS + 1];
} few_scratch;

_Static_assert(sizeof(few_scratch) <= TRI_TERNARY_SCRATCH, "the scratch holds the stretches");

// Cuts the columns evenly, and returns the number of stretches.
static size_t plan_stretches(const tri_ternary_task *task, stretch *stretches) {
    const size_t steps = tri_ceil_div(tri_row_beats(task->cols), STEP_BEATS);
    const size_t count = tri_ceil_div(steps, STRETCH_STEPS);
    for (size_t i = 0; i < count; i++) {
        stretch *s = &stretches[i];
        s->first = steps * i / count * STEP_BEATS;
        s->end = steps * (i + 1) / count * STEP_BEATS;
        for (size_t t = 0; t < task->tokens; t++) {
            const int8_t *x = task->arranged + t * tri_arranged_bytes(task->cols);
            bytes sum = splat_byte(0);
            for (size_t at = s->first * TRI_BEAT_COLS; at < s->end * TRI_BEAT_COLS; at += WIDTH)
                sum = dot(sum, splat_byte(1), load_bytes(x + at));
            s->opening[t] = negate_accumulator(sum);
        }
    }
    return count;
}

// Lane t of the result is the sum of the lanes of accumulator t.
TILE __m256i sum_each(const bytes accumulators[FEW_TOKENS]) {
    bytes v[FEW_TOKENS];
    UNROLLED (size_t t = 0; t < 8; t++) v[t] = close_accumulator(splat_byte(0), accumulators[t]);
    UNROLLED (size_t t = 0; t < 4; t++)
        v[t] = MM(add_epi32)(MM(unpacklo_epi32)(v[2 * t], v[2 * t + 1]),
                             MM(unpackhi_epi32)(v[2 * t], v[2 * t + 1]));
    UNROLLED (size_t t = 0; t < 2; t++)
        v[t] = MM(add_epi32)(MM(unpacklo_epi64)(v[2 * t], v[2 * t + 1]),
                             MM(unpackhi_epi64)(v[2 * t], v[2 * t + 1]));
    const __m256i low = fold_to_256(v[0]);
    const __m256i high = fold_to_256(v[1]);
    return _mm256_add_epi32(_mm256_blend_epi32(low, high, 0xF0),
                            _mm256_permute2x128_si256(low, high, 0x21));
}

TILE void add_few(bytes accumulators[TILE_ROWS][FEW_TOKENS], const fields w[TILE_ROWS],
                  const int8_t *x, size_t stride, size_t tokens) {
    UNROLLED (size_t bit = 0; bit < 8; bit++) {
        bytes weights[TILE_ROWS];
        UNROLLED (size_t r = 0; r < TILE_ROWS; r++) weights[r] = field_of_bit(w[r], bit);
        UNROLLED (size_t t = 0; t < tokens; t++) {
            const bytes codes = load_operand(x + t * stride + bit * WIDTH, TILE_ROWS);
            UNROLLED (size_t r = 0; r < TILE_ROWS; r++)
                accumulators[r][t] = dot(accumulators[r][t], weights[r], codes);
        }
    }
}

// Adds the sums of TILE_ROWS rows over a stretch to `totals`, which have the tokens in their lanes.
// A last odd row is taken twice. The next rows are fetched from `*upcoming` at the same pace.
TILE void multiply_stretch(const tri_ternary_task *task, size_t row, const stretch *s,
                           size_t tokens, uintptr_t *upcoming, __m256i *totals) {
    const size_t beats = tri_row_beats(task->cols);
    const size_t stride = tri_arranged_bytes(task->cols);
    const tri_beat *weights[TILE_ROWS];
    bytes accumulators[TILE_ROWS][FEW_TOKENS];
    fields next[TILE_ROWS];
    UNROLLED (size_t r = 0; r < TILE_ROWS; r++) {
        weights[r] = task->beats + tri_min(row + r, task->rows - 1) * beats;
        next[r] = load_step(weights[r] + s->first, beats - s->first);
        UNROLLED (size_t t = 0; t < FEW_TOKENS; t++)
            accumulators[r][t] = t < tokens ? s->opening[t] : splat_byte(0);
    }

    for (size_t b = s->first; b < s->end; b += STEP_BEATS) {
        fields w[TILE_ROWS];
        UNROLLED (size_t r = 0; r < TILE_ROWS; r++) {
            UNROLLED (size_t at = 0; at < 2 * WIDTH; at += TRI_CACHE_LINE)
                prefetch_far(*upcoming + at);
            *upcoming += 2 * WIDTH;
            w[r] = next[r];
            if (b + STEP_BEATS < s->end)
                next[r] = load_step(weights[r] + b + STEP_BEATS, beats - b - STEP_BEATS);
        }
        add_few(accumulators, w, task->arranged + b * TRI_BEAT_COLS, stride, tokens);
    }
    UNROLLED (size_t r = 0; r < TILE_ROWS; r++)
        totals[r] = _mm256_add_epi32(totals[r], sum_each(accumulators[r]));
}

TILE void multiply_group(const tri_ternary_task task, size_t tokens) {
    few_scratch *scratch = task.scratch;
    const stretch *end = scratch->stretches + plan_stretches(&task, scratch->stretches);
    const size_t row_bytes = tri_row_beats(task.cols) * TRI_BEAT_BYTES;
    for (size_t first = 0; first < task.rows; first += FEW_ROWS) {
        const size_t rows = tri_min(task.rows - first, FEW_ROWS);
        uintptr_t upcoming = (uintptr_t)task.beats + (first + rows) * row_bytes;
        memset(scratch->sums, 0, sizeof scratch->sums);
        for (const stretch *s = scratch->stretches; s < end; s++)
            for (size_t i = 0; i < rows; i += TILE_ROWS)
                multiply_stretch(&task, first + i, s, tokens, &upcoming,
                                 (__m256i *)scratch->sums[i]);
        for (size_t t = 0; t < tokens; t++)
            for (size_t i = 0; i < rows; i++)
                task.sums[t * task.out_stride + first + i] = scratch->sums[i][t];
    }
}

static void multiply_few(const tri_ternary_task *task) {
    for (size_t first = 0; first < task->tokens && task->rows > 0; first += FEW_TOKENS) {
        const size_t tokens = tri_min(task->tokens - first, FEW_TOKENS);
        const tri_ternary_task group = tri_ternary_part(task, 0, task->rows, first, tokens);
        switch (tokens) {
        case 5: multiply_group(group, 5); break;
        case 6: multiply_group(group, 6); break;
        case 7: multiply_group(group, 7); break;
        case FEW_TOKENS: multiply_group(group, FEW_TOKENS); break;
        default: multiply_single(&group); break;
        }
    }
}

static const tri_ternary_kernel FEW = {arrange_single, multiply_few, .row_tile = BANDS,
                                       .token_tile = 1};
