// Exact products of int8 codes with beats as they lie in the file.
//
// A beat's two planes are merged into 2-bit fields that hold each trit in two's complement. A shift
// and a mask then move four fields to the tops of four bytes, where they count 64 times the trit.
// So sums are 64 times too large, which still fits, and the codes are kept in the order that this
// gives (TRI_CUDA_CODE_INDEX).
#pragma once

#include "backend/cuda/kernels/common.cuh"

enum { SUM_SHIFT = 6, BEAT_PIECES = TRI_BEAT_COLS / sizeof(uint4) };

// The even and the odd columns of each half of a beat. Word i meets piece i of the beat's codes.
DEVICE uint4 merge_planes(uint4 beat) {
    const uint32_t even = 0x55555555, low = beat.x | beat.z, high = beat.y | beat.w;
    const uint4 fields = {
        (low & even) | (beat.z << 1 & ~even), (low >> 1 & even) | (beat.z & ~even),
        (high & even) | (beat.w << 1 & ~even), (high >> 1 & even) | (beat.w & ~even)};
    return fields;
}

DEVICE uint4 expand(uint32_t fields) {
    const uint32_t tops = 0xC0C0C0C0;
    const uint4 bytes = {fields << 6 & tops, fields << 4 & tops, fields << 2 & tops, fields & tops};
    return bytes;
}

// The matrix of a tile of rows. `*tile` becomes its index there.
DEVICE const tri_cuda_matrix *matrix_of(const tri_cuda_ternary *a, unsigned *tile, unsigned rows) {
    const tri_cuda_matrix *matrix = a->matrices;
    for (; *tile >= ceil_div(matrix->rows, rows); matrix++) *tile -= ceil_div(matrix->rows, rows);
    return matrix;
}

// What makes one result.
typedef struct outcome {
    int sum; // with one scale
    float y; // with group scales
    float code_scale, old_value;
} outcome;

DEVICE float code_scale(const tri_cuda_ternary *a, const tri_cuda_matrix *matrix, unsigned token) {
    return matrix->values && !a->groups ? a->scales[token] : 0;
}

DEVICE float old_value(const tri_cuda_matrix *matrix, unsigned token, unsigned row) {
    return matrix->add ? matrix->values[(size_t)token * matrix->rows + row] : 0;
}

DEVICE void deliver(const tri_cuda_ternary *a, const tri_cuda_matrix *matrix, unsigned token,
                    unsigned row, outcome o) {
    const size_t at = (size_t)token * matrix->rows + row;
    const float scale = o.code_scale * matrix->scale;
    float result = matrix->add ? o.old_value + o.y : o.y;
    if (!a->groups)
        result = matrix->add ? fmaf((float)o.sum, scale, o.old_value) : (float)o.sum * scale;
    if (matrix->sums) matrix->sums[at] = o.sum;
    if (matrix->values) matrix->values[at] = result;
    if (a->site.status && !is_finite(result)) report(&a->site, TRI_CUDA_LOGIT_NOT_FINITE);
}

// ---- One token. A block has 16 rows, and a thread one beat of four of them at a time ----

enum { THREAD_ROWS = 4, ROW_QUARTERS = TRI_CUDA_SINGLE_ROWS / THREAD_ROWS };

DEVICE int dot16(uint32_t fields, uint4 codes, int sum) {
    const uint4 w = expand(fields);
    return dot4(w.w, codes.w, dot4(w.z, codes.z, dot4(w.y, codes.y, dot4(w.x, codes.x, sum))));
}

// Leaves each beat's sum, and each group's a * w, in shared memory as [beat or group][row].
DEVICE void sum_beats(const tri_cuda_ternary *a, const tri_cuda_matrix *matrix, unsigned first_row,
                      int16_t *sums, float *scales) {
    const unsigned own = threadIdx.x % ROW_QUARTERS * THREAD_ROWS;
    for (unsigned b = threadIdx.x / ROW_QUARTERS; b < a->beats; b += blockDim.x / ROW_QUARTERS) {
        uint4 beats[THREAD_ROWS], codes[BEAT_PIECES];
        UNROLLED (unsigned i = 0; i < THREAD_ROWS; i++) {
            const size_t row = least(first_row + own + i, matrix->rows - 1);
            beats[i] = load_once((const uint4 *)matrix->weights + row * a->beats + b);
        }
        UNROLLED (unsigned i = 0; i < BEAT_PIECES; i++) {
            codes[i] = load_constant((const uint4 *)a->codes + b * BEAT_PIECES + i);
        }
        const unsigned group = b >> a->group_shift;
        if (a->groups && group << a->group_shift == b) {
            const uint64_t halves = *(
                const uint64_t *)(matrix->scales + scale_index(a->groups, first_row + own, group));
            const float input_scale = a->scales[group];
            quad both;
            UNROLLED (unsigned i = 0; i < THREAD_ROWS; i++) {
                both.v[i] = input_scale * widen_f16((uint16_t)(halves >> 16 * i));
            }
            *(quad *)(scales + group * TRI_CUDA_SINGLE_ROWS + own) = both;
        }
        UNROLLED (unsigned i = 0; i < THREAD_ROWS; i++) {
            const uint4 fields = merge_planes(beats[i]);
            const int low = dot16(fields.y, codes[1], dot16(fields.x, codes[0], 0));
            const int sum = dot16(fields.w, codes[3], dot16(fields.z, codes[2], low));
            sums[b * TRI_CUDA_SINGLE_ROWS + own + i] = (int16_t)(sum >> SUM_SHIFT);
        }
    }
}

// The groups of a row are joined in order, so that last part is one thread's.
DEVICE void ternary_single(const tri_cuda_ternary *a) {
    const unsigned rows = TRI_CUDA_SINGLE_ROWS;
    unsigned tile = blockIdx.x;
    const tri_cuda_matrix *matrix = matrix_of(a, &tile, rows);
    int16_t *sums = (int16_t *)shared_memory();
    float *scales = (float *)(sums + a->beats * rows);
    const unsigned own = threadIdx.x, row = tile * rows + own;
    const bool has_row = own < rows && row < matrix->rows;
    outcome o = {0, 0, code_scale(a, matrix, 0), has_row ? old_value(matrix, 0, row) : 0};
    sum_beats(a, matrix, tile * rows, sums, scales);
    barrier();

    if (!has_row) return;
    if (!a->groups) {
        UNROLLED_BY (16, unsigned b = 0; b < a->beats; b++) o.sum += sums[b * rows + own];
    }
    UNROLLED_BY (16, unsigned group = 0; group < a->groups; group++) {
        const int16_t *first = sums + (group << a->group_shift) * rows + own;
        const int sum = first[0] + (a->group_shift ? first[rows] : 0);
        o.y = fmaf((float)sum, scales[group * rows + own], o.y);
    }
    deliver(a, matrix, 0, row, o);
}

// ---- Several tokens, on the tensor cores ----
//
// A block's four warps lie two by two on its tile. In an mma, A is 16 rows and B is 8 tokens. Lane
// 4g + t holds columns of rows g and g + 8 and of token g, and gets the sums of those rows for
// tokens 2t and 2t + 1. Which columns does not matter while A and B agree, so it takes word t of a
// merged beat and piece t of the codes, for two instructions.

enum {
    MMA_ROWS = 16,
    MMA_TOKENS = 8,
    MOST_ROW_TILES = TRI_CUDA_MANY_ROWS / 2 / MMA_ROWS, // of a warp
    MOST_TOKEN_TILES = TRI_CUDA_MANY_TOKENS / 2 / MMA_TOKENS,
    // What a thread fetches for one stage.
    MOST_BEATS = TRI_CUDA_FEW_ROWS * TRI_CUDA_FEW_BEATS / TRI_CUDA_THREADS,
    CODE_SCALES = TRI_CUDA_FEW_TOKENS * TRI_CUDA_FEW_BEATS / TRI_CUDA_THREADS,
    CODE_PIECES = CODE_SCALES * BEAT_PIECES,
    // A group's sums start from the bits of 196608.0F, whose last place is 1/64. They are then that
    // number plus the true sum, and a subtraction converts them.
    BIAS_BITS = 0x48400000
};

// Every field but the last three is a constant, once this is inlined.
typedef struct tile {
    unsigned rows, tokens, beats;
    const tri_cuda_matrix *matrix;
    unsigned first_row, first_token;
} tile;

// A stage in shared memory. Each beat has its group's scales.
typedef struct stage {
    uint4 *fields;        // [rows][beats + 1]
    uint4 *codes;         // [tokens][beats + 1][BEAT_PIECES]
    float *weight_scales; // [rows][beats + 1]
    float *code_scales;   // [tokens][beats + 1]
} stage;

// A thread's part of the next stage, on its way from memory.
typedef struct fetched {
    uint4 beats[MOST_BEATS], codes[CODE_PIECES];
    uint16_t weight_scales[MOST_BEATS];
    float code_scales[CODE_SCALES];
} fetched;

typedef struct accumulators {
    int sums[MOST_ROW_TILES][MOST_TOKEN_TILES][4];
    float values[MOST_ROW_TILES][MOST_TOKEN_TILES][4];
} accumulators;

DEVICE stage stage_of(tile t) {
    stage s;
    s.fields = (uint4 *)shared_memory();
    s.codes = s.fields + t.rows * (t.beats + 1);
    s.weight_scales = (float *)(s.codes + t.tokens * (t.beats + 1) * BEAT_PIECES);
    s.code_scales = s.weight_scales + t.rows * (t.beats + 1);
    return s;
}

// Past the last row or beat it reads the last again, and past the last token nothing.
DEVICE void fetch_stage(const tri_cuda_ternary *a, tile t, unsigned first_beat, fetched *f) {
    UNROLLED (unsigned i = 0; i < t.rows * t.beats / TRI_CUDA_THREADS; i++) {
        const unsigned item = i * TRI_CUDA_THREADS + threadIdx.x;
        const unsigned row = least(t.first_row + item / t.beats, t.matrix->rows - 1);
        const unsigned b = least(first_beat + item % t.beats, a->beats - 1);
        f->beats[i] = load_constant((const uint4 *)t.matrix->weights + (size_t)row * a->beats + b);
        f->weight_scales[i] =
            a->groups ? t.matrix->scales[scale_index(a->groups, row, b >> a->group_shift)] : 0;
    }
    UNROLLED (unsigned i = 0; i < CODE_PIECES; i++) {
        const unsigned item = i * TRI_CUDA_THREADS + threadIdx.x, pieces = t.beats * BEAT_PIECES;
        const unsigned token = t.first_token + item / pieces, all = a->beats * BEAT_PIECES;
        const unsigned piece = least(first_beat * BEAT_PIECES + item % pieces, all - 1);
        const uint4 zeros = {0, 0, 0, 0};
        f->codes[i] = token < a->tokens
                          ? load_constant((const uint4 *)a->codes + token * all + piece)
                          : zeros;
    }
    UNROLLED (unsigned i = 0; i < CODE_SCALES; i++) {
        const unsigned item = i * TRI_CUDA_THREADS + threadIdx.x;
        const unsigned token = t.first_token + item / t.beats;
        const unsigned group = least(first_beat + item % t.beats, a->beats - 1) >> a->group_shift;
        f->code_scales[i] =
            a->groups && token < a->tokens ? a->scales[token * a->groups + group] : 0;
    }
}

DEVICE void store_stage(tile t, stage s, const fetched *f) {
    UNROLLED (unsigned i = 0; i < t.rows * t.beats / TRI_CUDA_THREADS; i++) {
        const unsigned item = i * TRI_CUDA_THREADS + threadIdx.x;
        const unsigned row = item / t.beats, b = item % t.beats;
        s.fields[row * (t.beats + 1) + b] = merge_planes(f->beats[i]);
        s.weight_scales[row * (t.beats + 1) + b] = widen_f16(f->weight_scales[i]);
    }
    UNROLLED (unsigned i = 0; i < CODE_PIECES; i++) {
        const unsigned item = i * TRI_CUDA_THREADS + threadIdx.x, pieces = t.beats * BEAT_PIECES;
        s.codes[item / pieces * (pieces + BEAT_PIECES) + item % pieces] = f->codes[i];
    }
    UNROLLED (unsigned i = 0; i < CODE_SCALES; i++) {
        const unsigned item = i * TRI_CUDA_THREADS + threadIdx.x;
        s.code_scales[item / t.beats * (t.beats + 1) + item % t.beats] = f->code_scales[i];
    }
}

// Rows g and g + 8, by 32 columns. Turing has only the smaller instruction.
DEVICE void mma(int sums[4], uint32_t upper0, uint32_t upper1, uint32_t lower0, uint32_t lower1,
                uint32_t codes0, uint32_t codes1) {
    if (HAS_M16N8K32) {
        mma_m16n8k32(sums, upper0, lower0, upper1, lower1, codes0, codes1);
    } else {
        mma_m8n8k16(&sums[0], &sums[1], upper0, codes0);
        mma_m8n8k16(&sums[2], &sums[3], lower0, codes0);
        mma_m8n8k16(&sums[0], &sums[1], upper1, codes1);
        mma_m8n8k16(&sums[2], &sums[3], lower1, codes1);
    }
}

// Where, in the block's tile, a warp's tokens begin, and a thread's sum i of mma tile (m, n) lies.
DEVICE unsigned warp_token(tile t) {
    return threadIdx.x / WARP / 2 * (t.tokens / 2);
}

DEVICE unsigned sum_row(tile t, unsigned m, unsigned i) {
    return threadIdx.x / WARP % 2 * (t.rows / 2) + m * MMA_ROWS + threadIdx.x % WARP / 4 +
           i / 2 * 8;
}

DEVICE unsigned sum_token(tile t, unsigned n, unsigned i) {
    return warp_token(t) + n * MMA_TOKENS + threadIdx.x % 4 * 2 + i % 2;
}

// NOLINTBEGIN(bugprone-macro-parentheses): m, n and i are names to declare
#define EACH_SUM(t, m, n, i)                                            \
    UNROLLED (unsigned m = 0; m < (t).rows / 2 / MMA_ROWS; m++)         \
        UNROLLED (unsigned n = 0; n < (t).tokens / 2 / MMA_TOKENS; n++) \
            UNROLLED (unsigned i = 0; i < 4; i++)
// NOLINTEND(bugprone-macro-parentheses)

DEVICE void multiply_beat(tile t, stage s, unsigned b, accumulators *c) {
    const unsigned piece = threadIdx.x % 4;
    const uint32_t *fields = (const uint32_t *)(s.fields + b) + piece;
    uint4 upper[MOST_ROW_TILES], lower[MOST_ROW_TILES];
    UNROLLED (unsigned m = 0; m < t.rows / 2 / MMA_ROWS; m++) {
        upper[m] = expand(fields[sum_row(t, m, 0) * (t.beats + 1) * 4]);
        lower[m] = expand(fields[sum_row(t, m, 2) * (t.beats + 1) * 4]);
    }
    UNROLLED (unsigned n = 0; n < t.tokens / 2 / MMA_TOKENS; n++) {
        const unsigned token = warp_token(t) + n * MMA_TOKENS + threadIdx.x % WARP / 4;
        const uint4 codes = s.codes[(token * (t.beats + 1) + b) * BEAT_PIECES + piece];
        UNROLLED (unsigned m = 0; m < t.rows / 2 / MMA_ROWS; m++) {
            mma(c->sums[m][n], upper[m].x, upper[m].y, lower[m].x, lower[m].y, codes.x, codes.y);
            mma(c->sums[m][n], upper[m].z, upper[m].w, lower[m].z, lower[m].w, codes.z, codes.w);
        }
    }
}

DEVICE void end_group(tile t, stage s, unsigned b, accumulators *c) {
    EACH_SUM (t, m, n, i) {
        const float sum = __uint_as_float((uint32_t)c->sums[m][n][i]) - __uint_as_float(BIAS_BITS);
        const float scale = s.code_scales[sum_token(t, n, i) * (t.beats + 1) + b] *
                            s.weight_scales[sum_row(t, m, i) * (t.beats + 1) + b];
        c->values[m][n][i] = fmaf(sum, scale, c->values[m][n][i]);
        c->sums[m][n][i] = BIAS_BITS;
    }
}

// All the loads come before the first store, so that none has to wait for another.
DEVICE void deliver_tile(const tri_cuda_ternary *a, tile t, const accumulators *c) {
    float old[MOST_ROW_TILES][MOST_TOKEN_TILES][4], scales[MOST_TOKEN_TILES][2];
    EACH_SUM (t, m, n, i) {
        const unsigned row = t.first_row + sum_row(t, m, i);
        const unsigned token = t.first_token + sum_token(t, n, i);
        const bool exists = row < t.matrix->rows && token < a->tokens;
        old[m][n][i] = exists ? old_value(t.matrix, token, row) : 0;
        scales[n][i % 2] = token < a->tokens ? code_scale(a, t.matrix, token) : 0;
    }
    EACH_SUM (t, m, n, i) {
        const unsigned row = t.first_row + sum_row(t, m, i);
        const unsigned token = t.first_token + sum_token(t, n, i);
        const outcome o = {c->sums[m][n][i] >> SUM_SHIFT, c->values[m][n][i], scales[n][i % 2],
                           old[m][n][i]};
        if (row < t.matrix->rows && token < a->tokens) deliver(a, t.matrix, token, row, o);
    }
}

// Neighbouring blocks take the same rows for different tokens, while those rows are in the cache.
DEVICE void multiply_tile(const tri_cuda_ternary *a, unsigned rows, unsigned tokens,
                          unsigned beats) {
    const unsigned token_tiles = ceil_div(a->tokens, tokens);
    unsigned row_tile = blockIdx.x / token_tiles;
    const tri_cuda_matrix *matrix = matrix_of(a, &row_tile, rows);
    const tile t = {rows,   tokens,          beats,
                    matrix, row_tile * rows, blockIdx.x % token_tiles * tokens};
    const stage s = stage_of(t);
    const bool has_tokens = t.first_token + warp_token(t) < a->tokens;

    accumulators c;
    EACH_SUM (t, m, n, i) {
        c.sums[m][n][i] = a->groups ? BIAS_BITS : 0;
        c.values[m][n][i] = 0;
    }
    fetched next;
    fetch_stage(a, t, 0, &next);
    UNROLLED_BY (1, unsigned first = 0; first < a->beats; first += beats) {
        store_stage(t, s, &next);
        barrier();
        if (first + beats < a->beats) fetch_stage(a, t, first + beats, &next);
        const unsigned count = has_tokens ? least(a->beats - first, beats) : 0;
        UNROLLED_BY (2, unsigned b = 0; b < count; b++) {
            multiply_beat(t, s, b, &c);
            if (a->groups && (b & a->group_shift) == a->group_shift) end_group(t, s, b, &c);
        }
        barrier();
    }
    deliver_tile(a, t, &c);
}

DEVICE void ternary_few(const tri_cuda_ternary *a) {
    multiply_tile(a, TRI_CUDA_FEW_ROWS, TRI_CUDA_FEW_TOKENS, TRI_CUDA_FEW_BEATS);
}

DEVICE void ternary_many(const tri_cuda_ternary *a) {
    multiply_tile(a, TRI_CUDA_MANY_ROWS, TRI_CUDA_MANY_TOKENS, TRI_CUDA_MANY_BEATS);
}
