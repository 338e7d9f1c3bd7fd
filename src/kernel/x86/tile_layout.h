// Puts codes and weights into tiles, one for each beat. In each run of 32 columns, 32-bit word k
// of a token's codes holds columns k, 8 + k, 16 + k and 24 + k, and so does line k of the weights.
#pragma once

#include "kernel/x86/tiles.h"

// ---- Codes: for 16 tokens, a tile for each beat and then [group][token] scales ----

TILE const float *tile_code_scales(const int8_t *arranged, size_t cols) {
    return (const float *)((const tile *)arranged + tri_row_beats(cols));
}

TILE void arrange_run(const int8_t *codes, __m128i words[2]) {
    const __m128i pairs = _mm_setr_epi8(0, 8, 1, 9, 2, 10, 3, 11, 4, 12, 5, 13, 6, 14, 7, 15);
    const __m128i first = _mm_shuffle_epi8(_mm_loadu_si128((const __m128i *)codes), pairs);
    const __m128i second = _mm_shuffle_epi8(_mm_loadu_si128((const __m128i *)codes + 1), pairs);
    words[0] = _mm_unpacklo_epi16(first, second);
    words[1] = _mm_unpackhi_epi16(first, second);
}

// The last token stands in for missing ones, whose sums are never used.
static void arrange_tiles(const tri_arrange_task *task) {
    const size_t beats = tri_row_beats(task->cols);
    const size_t groups = tri_row_groups(task->cols, task->group);
    tile *tiles = (tile *)task->arranged;
    float *scales = (float *)tile_code_scales(task->arranged, task->cols);
    for (size_t line = 0; line < TILE_ROWS; line++) {
        const size_t token = tri_min(line, task->tokens - 1);
        const int8_t *codes = task->codes + token * task->stride;
        for (size_t beat = 0; beat < beats; beat++, codes += TRI_BEAT_COLS) {
            __m128i *words = (__m128i *)&tiles[beat].lines[line];
            arrange_run(codes, words);
            arrange_run(codes + 32, words + 2);
        }
        for (size_t g = 0; g < groups; g++)
            scales[g * TILE_ROWS + line] = task->scales[token * groups + g];
    }
}

// ---- Weights ----

// The low half of each byte from `low`, and the high half from `high`.
TILE bytes mix_halves(bytes low, bytes high) {
    return _mm512_ternarylogic_epi32(_mm512_set1_epi8(0x0F), low, high, 0xCA);
}

// Each byte's weight as an int8, from its bits `pos` and `neg`. GFNI's matrix has a mask for each
// bit of the result, the lowest last: that one is pos ^ neg, and the others are neg.
TILE bytes weight_of(bytes planes, unsigned pos, unsigned neg) {
    const uint64_t matrix = UINT64_C(0x0101010101010101) << neg | UINT64_C(1) << 56 << pos;
    return _mm512_gf2p8affine_epi64_epi8(planes, _mm512_set1_epi64((int64_t)matrix), 0);
}

TILE void expand_run(bytes pos, bytes neg, bytes lines[8]) {
    const bytes low = mix_halves(pos, _mm512_slli_epi32(neg, 4));
    const bytes high = mix_halves(_mm512_srli_epi32(pos, 4), neg);
    UNROLLED (unsigned bit = 0; bit < 4; bit++) {
        lines[bit] = weight_of(low, bit, 4 + bit);
        lines[4 + bit] = weight_of(high, bit, 4 + bit);
    }
}

// A beat of 16 rows. They are transposed while they are still bits, a quarter of the work.
TILE void expand_tile(const tri_beat *first, size_t row_beats, tile *out) {
    bytes r[4];
    UNROLLED (size_t i = 0; i < 4; i++) r[i] = gather_beats(first + i * row_beats, row_beats);
    const bytes pos[2] = {_mm512_unpacklo_epi32(r[0], r[1]), _mm512_unpacklo_epi32(r[2], r[3])};
    const bytes neg[2] = {_mm512_unpackhi_epi32(r[0], r[1]), _mm512_unpackhi_epi32(r[2], r[3])};
    expand_run(_mm512_unpacklo_epi64(pos[0], pos[1]), _mm512_unpacklo_epi64(neg[0], neg[1]),
               out->lines);
    expand_run(_mm512_unpackhi_epi64(pos[0], pos[1]), _mm512_unpackhi_epi64(neg[0], neg[1]),
               out->lines + 8);
}

// The matrix ends within these 32 rows, and nothing may be read past it.
static void expand_last_rows(const tri_beat *first, size_t row_beats, size_t rows, tile out[2]) {
    tri_beat padded[BLOCK_SIDE] = {0};
    for (size_t row = 0; row < rows; row++) padded[row] = first[row * row_beats];
    for (size_t half = 0; half < 2; half++) expand_tile(padded + half * TILE_ROWS, 1, &out[half]);
}

// Walks a matrix 32 rows at a time, and expands a stretch of their beats into a buffer.
typedef struct expander {
    const tri_beat *beats;
    size_t rows, row_beats;
    size_t row, beat;          // the next to expand
    tile (*out)[2], (*end)[2]; // what is left of the buffer
} expander;

// The stretch ends early with the rows, and is empty after the last of them.
TILE void begin_stretch(expander *e, tile (*buffer)[2], size_t beats) {
    e->out = buffer;
    e->end = buffer + (e->row < e->rows ? tri_min(beats, e->row_beats - e->beat) : 0);
}

// Does nothing once the stretch is whole.
TILE void expand_beat(expander *e) {
    if (e->out == e->end) return;
    // The next 32 rows are fetched in memory order, at the pace of these.
    const size_t ahead = (e->row + BLOCK_SIDE) * e->row_beats + BLOCK_SIDE * e->beat;
    UNROLLED (size_t i = 0; i < BLOCK_SIDE; i += TRI_CACHE_LINE / TRI_BEAT_BYTES)
        prefetch_far((uintptr_t)e->beats + (ahead + i) * TRI_BEAT_BYTES);

    const tri_beat *first = e->beats + e->row * e->row_beats + e->beat;
    tile *out = *e->out++;
    if (e->rows - e->row >= BLOCK_SIDE) {
        for (size_t half = 0; half < 2; half++)
            expand_tile(first + half * TILE_ROWS * e->row_beats, e->row_beats, &out[half]);
    } else {
        expand_last_rows(first, e->row_beats, e->rows - e->row, out);
    }
    if (++e->beat < e->row_beats) return;
    e->beat = 0;
    e->row += BLOCK_SIDE;
}
