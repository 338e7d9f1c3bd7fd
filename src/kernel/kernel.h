// The arithmetic of the model, as one table of functions for each instruction set.
//
// scalar/ defines what each function computes, and every other set gives the same bits; the order
// of operations is in docs/numerics.md. No function reads or writes past the sizes it is given.
#pragma once

#include "base/float.h"
#include "format/beat.h"
#include "kernel/attention.h"
#include "tritium.h"

// ---- Ternary products of weights[row] and codes[token] ----

// The weights are never rearranged, so a tile of tokens' codes is put in the order in which a
// kernel reads the weights.
typedef struct tri_arrange_task {
    const int8_t *codes; // [tokens][stride], zero from `cols` to the end of the last beat
    size_t stride;
    size_t tokens, cols; // at most the kernel's `token_tile` tokens
    size_t group;        // as in tri_ternary; unless it is 0, the codes are within +-127
    const float *scales; // [tokens][groups], with a `group`
    int8_t *arranged;    // tri_arranged_bytes(cols) for each token of a whole tile
} tri_arrange_task;

// A matrix with one scale gives exact `sums`. One with group scales gives `values`, which join the
// groups' exact sums as docs/numerics.md says.
typedef struct tri_ternary_task {
    const tri_beat *beats; // the first of `rows` rows
    size_t rows, cols;
    size_t group;
    const uint16_t *scales; // with a `group`; the first row is a multiple of TRI_SCALE_ROWS
    const int8_t *arranged; // from the start of a tile; aligned to a cache line
    size_t tokens;
    int32_t *sums; // [tokens][out_stride]
    float *values; // likewise
    size_t out_stride;
    bool add;      // values += the product
    void *scratch; // TRI_TERNARY_SCRATCH bytes, aligned to a cache line
} tri_ternary_task;

enum {
    TRI_TERNARY_SCRATCH = 512 << 10,
    TRI_ARRANGED_BLOCK = 512, // no kernel takes more columns in one step
    TRI_MAX_TOKEN_TILE = 48
};

// Room for one token's codes in any kernel's order, and 8 bytes a beat for their scales and sums.
// An odd number of cache lines spreads the tokens over the cache's sets.
static inline size_t tri_arranged_bytes(size_t cols) {
    const size_t codes = tri_round_up(cols, TRI_ARRANGED_BLOCK);
    return (codes + codes / TRI_BEAT_COLS * 8) | TRI_CACHE_LINE;
}

// Some of a task's rows and tokens, as a task. An empty one has no place in memory.
static inline tri_ternary_task tri_ternary_part(const tri_ternary_task *whole, size_t first_row,
                                                size_t rows, size_t first_token, size_t tokens) {
    tri_ternary_task part = *whole;
    part.rows = rows;
    part.tokens = tokens;
    if (rows == 0 || tokens == 0) return part;
    part.beats += first_row * tri_row_beats(whole->cols);
    part.arranged += first_token * tri_arranged_bytes(whole->cols);
    if (whole->group) {
        part.scales += first_row * tri_row_groups(whole->cols, whole->group);
        part.values += first_token * whole->out_stride + first_row;
    } else {
        part.sums += first_token * whole->out_stride + first_row;
    }
    return part;
}

typedef struct tri_ternary_kernel {
    void (*arrange)(const tri_arrange_task *task);
    void (*multiply)(const tri_ternary_task *task); // any shape
    size_t row_tile;   // it is fastest on multiples of this; whole TRI_SCALE_ROWS for group scales
    size_t token_tile; // how many tokens are arranged together, up to TRI_MAX_TOKEN_TILE
    // Set by a kernel whose work for each token is shared by all rows: tasks should be cut to this
    // many rows, and then by multiples of this many tokens, which are whole tiles.
    struct {
        size_t rows, tokens;
    } block;
} tri_ternary_kernel;

// An entry in a list of kernels. The list starts at one token and rises; NULL kernels fill it up.
typedef struct tri_ternary_choice {
    size_t fewest_tokens;
    const tri_ternary_kernel *kernel;
} tri_ternary_choice;

enum { TRI_TERNARY_CHOICES = 4 };

// ---- The head's screen: unsigned codes of 4 or 5 bits against int8 vectors, exactly ----

// A row is a run of blocks of 512 columns, the last one padded. In a block, byte j of line i (four
// lines of 64 bytes) holds the low four bits of column 128i + j in its low half and of column
// 128i + 64 + j in its high half. With 5 bits a fifth line follows: bit f of its byte j is the top
// bit of column 64f + j.
enum { TRI_SCREEN_BLOCK = 512 };

static inline size_t tri_screen_row_bytes(size_t cols, unsigned bits) {
    return tri_round_up(cols, TRI_SCREEN_BLOCK) / 8 * bits;
}

typedef struct tri_screen_task {
    const uint8_t *codes;
    unsigned bits;
    size_t cols;          // a multiple of TRI_SCREEN_BLOCK, at most TRI_MAX_COLS
    const uint32_t *rows; // which rows of `codes`; NULL for the first `row_count`
    size_t row_count;
    const int8_t *vectors; // [vector_count][cols]
    size_t vector_count;
    int32_t *sums; // [vector_count][sums_stride], in the order of `rows`
    size_t sums_stride;
} tri_screen_task;

// ---- Dense products: out[vector][row] = sum16 of matrix[row] * vectors[vector] ----

typedef struct tri_dense_task {
    tri_dense matrix;
    const uint32_t *rows; // which rows of the matrix; NULL for the first `row_count`
    size_t row_count;
    const float *vectors; // [vector_count][matrix.cols]
    size_t vector_count;
    float *out; // [vector_count][out_stride], in the order of `rows`
    size_t out_stride;
} tri_dense_task;

// ---- The gated delta rule, for some columns of one value head's state ----

enum { TRI_DELTA_COLUMNS = 64, TRI_DELTA_MAX_KEY_DIM = 256 };

// One token's operands.
typedef struct tri_delta_token {
    const float *q, *k; // [key_dim]
    const float *v;     // [TRI_DELTA_COLUMNS]
    float decay, beta;
    float *out; // [TRI_DELTA_COLUMNS]
} tri_delta_token;

// A state is [key_dim][TRI_DELTA_COLUMNS], aligned to a cache line.
typedef struct tri_delta_task {
    const float *before; // the state before the first token
    float *after;        // and after the last; it may be `before`
    size_t key_dim;
    const tri_delta_token *tokens;
    size_t token_count;    // at least 1
    const float *upcoming; // the state that will be read next from memory, or NULL
} tri_delta_task;

// ---- Operations on one token's row of `n` numbers ----

typedef struct tri_extent {
    float squares; // sum16 of x * x
    float peak;    // the largest |x * gain|
} tri_extent;

typedef struct tri_wide_extent {
    double squares, peak;
} tri_wide_extent;

// The scale of a group's low codes is the group's scale divided by this.
enum { TRI_LOW_CODE_UNITS = 254 };

// A NULL gain is a gain of 1.
typedef struct tri_row_kernels {
    tri_extent (*measure)(const float *x, const float *gain, size_t n);
    // out = (x * factor) * gain; out may be x
    void (*normalise)(const float *x, float factor, const float *gain, size_t n, float *out);
    // codes = round((x * gain) * factor), which the caller keeps within +-127
    void (*quantise)(const float *x, const float *gain, float factor, size_t n, int8_t *codes);

    // The same pair in f64, for x = relu(gate)^2 * up.
    tri_wide_extent (*measure_gated)(const int32_t *gate, const int32_t *up, const float *gain,
                                     size_t n);
    void (*quantise_gated)(const int32_t *gate, const int32_t *up, const float *gain, double factor,
                           size_t n, int8_t *codes);

    void (*scale)(const int32_t *sums, float scale, size_t n, float *out);    // out = sums * scale
    void (*add_scaled)(const int32_t *sums, float scale, size_t n, float *x); // x += that, fused
    void (*relu2_gate)(const float *gate, const float *up, size_t n,
                       float *out); // out may be either
    void (*silu_gate)(const float *gate, const float *up, size_t n, float *out);
    void (*sigmoid_gate)(const float *gate, const float *up, size_t n, float *out);

    // x = H(signs * x) in each run of `block` numbers. `block` is a power of two, at least 64, and
    // divides n. NULL signs are all +1.
    void (*hadamard)(float *x, const float *signs, size_t block, size_t n);
    // Codes and a scale for each run of `group` numbers, which is 64 or 128 and divides n. Unless
    // NULL, `low` gets the quantised rounding errors. Returns false when x is not finite; the codes
    // are then undefined.
    bool (*quantise_groups)(const float *x, size_t group, size_t n, int8_t *codes, int8_t *low,
                            float *scales);
    // out = silu(the sum over t of taps[t * stride + i] * rows[t][i]), for 2 to 8 taps
    void (*convolve)(const float *const *rows, const float *taps, size_t stride, size_t tap_count,
                     size_t n, float *out);

    // Rotates the pairs (x[j], x[j + half]).
    void (*rotate)(float *x, const float *cosines, const float *sines, size_t half);
    tri_blend_fn *blend;
    void (*narrow)(const float *x, size_t n, uint16_t *f16);
} tri_row_kernels;

// ---- The table ----

typedef struct tri_sparse_kernels tri_sparse_kernels; // kernel/sparse.h

typedef struct tri_kernels {
    const char *name;
    unsigned cpu_features;
    unsigned tuned_for; // further features, without which it runs but is not the default
    tri_ternary_choice ternary[TRI_TERNARY_CHOICES]; // for matrices with one scale
    tri_ternary_choice grouped[TRI_TERNARY_CHOICES]; // and with group scales
    const tri_sparse_kernels *sparse;                // NULL for a set that skips no zeros
    void (*screen)(const tri_screen_task *task);
    void (*dense)(const tri_dense_task *task);
    void (*attend)(const tri_attention_task *task);
    void (*delta)(const tri_delta_task *task);
    const tri_row_kernels *row;
    // Reads `size` bytes, a multiple of 64, as fast as it can, for the roofline. Returns their XOR.
    uint64_t (*stream)(const void *bytes, size_t size);
} tri_kernels;

// The sets in this build, scalar first and the fastest last; NULL past the end.
const tri_kernels *tri_kernels_at(size_t index);
bool tri_kernels_available(const tri_kernels *kernels);

// The set's kernel for this many tokens; `group` is the matrix's.
const tri_ternary_kernel *tri_ternary_kernel_for(const tri_kernels *kernels, size_t group,
                                                 size_t tokens);

// By name; NULL is the fastest that this CPU runs. One that it cannot run is an error. This also
// asks the system for the set's registers, so no set may be used before it has been found.
tritium_status tri_kernels_find(const char *name, const tri_kernels **kernels,
                                tritium_error *error);

// The model's exp in f32, for the few places outside a kernel that need one value of it.
float tri_exp_f32(float x);
