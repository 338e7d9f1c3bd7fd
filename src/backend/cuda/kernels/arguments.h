// The kernels' arguments, shared with the host code. Every address here is the device's.
//
// Whatever changes from one token to the next (ids, positions, pages and states) is in the pass's
// tables, never in an argument. That is what lets a graph be launched again.
#pragma once

#include "base/float.h"
#include "format/beat.h"

// Launches are compared byte by byte, so an argument has no padding.
#ifndef __cplusplus
#pragma GCC diagnostic push
#pragma GCC diagnostic error "-Wpadded"
#endif

// Each kernel, its one argument, and the most threads that its block may have.
#define TRI_CUDA_KERNELS(X)                                                      \
    X(EMBED, embed, tri_cuda_embedding, TRI_CUDA_ROW_THREADS)                    \
    X(KEEP_ROWS, keep_rows, tri_cuda_kept_rows, TRI_CUDA_THREADS)                \
    X(PREPARE, prepare, tri_cuda_preparation, TRI_CUDA_ROW_THREADS)              \
    X(PREPARE_INTMLP, prepare_intmlp, tri_cuda_intmlp, TRI_CUDA_ROW_THREADS)     \
    X(TERNARY_SINGLE, ternary_single, tri_cuda_ternary, TRI_CUDA_SINGLE_THREADS) \
    X(TERNARY_FEW, ternary_few, tri_cuda_ternary, TRI_CUDA_THREADS)              \
    X(TERNARY_MANY, ternary_many, tri_cuda_ternary, TRI_CUDA_THREADS)            \
    X(DENSE, dense, tri_cuda_dense, TRI_CUDA_THREADS)                            \
    X(DENSE_WIDE, dense_wide, tri_cuda_dense, TRI_CUDA_THREADS)                  \
    X(ROPE_AND_STORE, rope_and_store, tri_cuda_rope, TRI_CUDA_WARP)              \
    X(ATTEND_FEW, attend_few, tri_cuda_attention, TRI_CUDA_THREADS)              \
    X(ATTEND_MANY, attend_many, tri_cuda_attention, TRI_CUDA_THREADS)            \
    X(JOIN_SPANS, join_spans, tri_cuda_attention, TRI_CUDA_THREADS)              \
    X(DELTA_RULE, delta_rule, tri_cuda_delta, TRI_CUDA_DELTA_THREADS)            \
    X(DELTA_FINISH, delta_finish, tri_cuda_delta, TRI_CUDA_THREADS)              \
    X(W2A8, w2a8, tri_cuda_w2a8, TRI_CUDA_THREADS)                               \
    X(STREAM, stream, tri_cuda_stream, TRI_CUDA_THREADS)

enum {
    TRI_CUDA_WARP = 32,
    TRI_CUDA_THREADS = 128,           // of a block, unless its kernel says otherwise
    TRI_CUDA_SHARED_BYTES = 48 << 10, // that every GPU gives a block without being asked
    TRI_CUDA_ALIGNMENT = 16,          // of a vector load
    TRI_CUDA_PARTIALS = 16            // of a sum16
};

// ---- Failures ----

// Of two faults in one launch, the lower is reported.
enum { TRI_CUDA_NOT_FINITE, TRI_CUDA_KV_TOO_LARGE, TRI_CUDA_LOGIT_NOT_FINITE };

// A pass's status is the least of launch << 12 | layer << 2 | fault, and so its first fault.
enum { TRI_CUDA_LAYER_SHIFT = 2, TRI_CUDA_LAUNCH_SHIFT = 12 };
#define TRI_CUDA_NO_FAULT UINT32_MAX

// Where a kernel reports a fault, and as which launch and layer.
typedef struct tri_cuda_fault_site {
    uint32_t *status;
    uint32_t launch, layer;
} tri_cuda_fault_site;

// ---- The pass's tables ----

// A token, and where it sits.
typedef struct tri_cuda_place {
    uint8_t *const *pages; // of its sequence
    uint32_t token, position;
} tri_cuda_place;

// Consecutive tokens of one sequence, in one span, which attend together.
typedef struct tri_cuda_run {
    uint32_t first, count;
} tri_cuda_run;

// One sequence's tokens, and its tri_state_update.
typedef struct tri_cuda_segment {
    const float *before;
    float *after;
    uint32_t first, count, replayed, pending;
} tri_cuda_segment;

// ---- Rows. A thread has four neighbouring values of a token, and a block a stretch of them ----

enum { TRI_CUDA_ROW_THREADS = 1024, TRI_CUDA_MAX_STRETCH = 4 * TRI_CUDA_ROW_THREADS };

// Followed by 32 bytes for each thread.
enum { TRI_CUDA_ROW_SHARED = 512, TRI_CUDA_ROW_THREAD_SHARED = 32 };

// A ternary or dense matrix, and where its product goes.
typedef struct tri_cuda_matrix {
    const void *weights;
    const uint16_t *scales; // of the groups, if it has any
    float *values;          // [tokens][rows], unless NULL
    int32_t *sums;          // likewise; only with one scale
    uint32_t rows;
    float scale;
    uint32_t type; // the tri_float_type of a dense one
    uint32_t add;  // values += the product
} tri_cuda_matrix;

// As a pass's first launch, it also clears the status and finds RoPE's angles.
typedef struct tri_cuda_embedding {
    tri_cuda_matrix table;
    const float *signs;
    const tri_cuda_place *places;
    const float *frequencies;
    float *angles; // [tokens]{cosines, sines}[pairs]
    uint32_t *status;
    double amplitude;
    uint32_t width, beats, group, block, pairs, unused;
} tri_cuda_embedding;

// Row i becomes what row from[i] was. The rows only move towards the start.
typedef struct tri_cuda_kept_rows {
    float *x;
    const uint32_t *from;
    uint32_t width, count;
} tri_cuda_kept_rows;

enum { TRI_CUDA_RELU2, TRI_CUDA_SILU, TRI_CUDA_SIGMOID };

// Codes lie as [tokens][beats][64], with a beat's columns in the order that expanding it gives.
#define TRI_CUDA_CODE_INDEX(col) \
    ((col) / 32 * 32 + (col) % 2 * 16 + (col) % 8 / 2 * 4 + (col) % 32 / 8)

enum { TRI_CUDA_LOW_CODE_UNITS = 254, TRI_CUDA_MAX_FUSED = 2 };

// z = rotation(norms(activation(gate) * x)), as values or as codes.
typedef struct tri_cuda_preparation {
    const float *x, *gate;
    const float *gains[2]; // in order; the second only after a first
    const float *signs;
    float *values;
    int8_t *codes, *low_codes;
    float *scales, *low_scales; // of the codes: [tokens][groups], or [tokens]
    // Small dense matrices of the same input, unrotated. Each row has a block after the stretches.
    tri_cuda_matrix fused[TRI_CUDA_MAX_FUSED];
    tri_cuda_fault_site site;
    float eps[2];
    uint32_t width, stretches, activation, block, group;
    uint32_t folds; // the last norm's divisor goes into the scale
} tri_cuda_preparation;

typedef struct tri_cuda_intmlp {
    const int32_t *gate, *up;
    const float *gain;
    int8_t *codes;
    float *scales; // [tokens]: of the codes that gave those sums, and then of the new ones
    tri_cuda_fault_site site;
    float gate_scale, up_scale, eps;
    uint32_t width;
} tri_cuda_intmlp;

// ---- Ternary products ----

enum {
    TRI_CUDA_MAX_MATRICES = 3,

    // One token: four threads share a beat of 16 rows.
    TRI_CUDA_SINGLE_THREADS = 512,
    TRI_CUDA_SINGLE_ROWS = TRI_SCALE_ROWS,
    TRI_CUDA_SINGLE_BEAT_SHARED = TRI_CUDA_SINGLE_ROWS * (sizeof(int16_t) + sizeof(float)),

    // The tensor cores: a block's tile, and how many beats of it are in shared memory at a time.
    TRI_CUDA_FEW_ROWS = 32,
    TRI_CUDA_FEW_TOKENS = 16,
    TRI_CUDA_FEW_BEATS = 16,
    TRI_CUDA_MANY_ROWS = 64,
    TRI_CUDA_MANY_TOKENS = 64,
    TRI_CUDA_MANY_BEATS = 4
};

// A beat of padding after each row and token keeps the threads of a warp on different banks.
#define TRI_CUDA_TILE_SHARED(rows, tokens, beats) \
    (((beats) + 1) *                              \
     ((rows) * (TRI_BEAT_BYTES + sizeof(float)) + (tokens) * (TRI_BEAT_COLS + sizeof(float))))

// Matrices of one width and group size, against one input. Those not in use have no rows.
typedef struct tri_cuda_ternary {
    tri_cuda_matrix matrices[TRI_CUDA_MAX_MATRICES];
    const int8_t *codes;
    const float *scales;      // of the codes
    tri_cuda_fault_site site; // for logits; otherwise it has no status
    uint32_t tokens, beats;
    uint32_t groups, group_shift; // none with one scale; a beat's group is beat >> group_shift
} tri_cuda_ternary;

enum { TRI_CUDA_W2A8_ROW_THREADS = 8, TRI_CUDA_W2A8_ROWS = 16, TRI_CUDA_W2A8_TOKENS = 4 };

typedef struct tri_cuda_w2a8 {
    const void *tiles;
    const int8_t *codes; // [tokens][stride], in the order of the columns
    int32_t *sums;       // [tokens][rows]
    uint32_t rows, cols, tokens, stride;
} tri_cuda_w2a8;

// ---- Dense products ----

// The wide kernel loads eight 16-bit weights at once, and needs rows of whole sum16 rounds.
enum { TRI_CUDA_DENSE_TOKENS = 4, TRI_CUDA_WIDE_LOAD = 8 };

typedef struct tri_cuda_dense {
    tri_cuda_matrix matrix;
    const uint32_t *listed;   // which rows of the weights, or NULL for all
    const float *vectors;     // [tokens][cols]
    tri_cuda_fault_site site; // for logits; otherwise it has no status
    uint32_t tokens, cols;
} tri_cuda_dense;

// ---- Attention ----

enum { TRI_CUDA_SPAN = 128, TRI_CUDA_KEY_TILE = 16, TRI_CUDA_KEY_GROUP = 32 };

// One layer's part of a page, as kernel/attention.h lays it out. Sizes and offsets are in bytes.
typedef struct tri_cuda_cache {
    uint64_t layer;
    uint32_t span, values, key_scales, value_scales;
    uint32_t element;            // 4 for f32, 2 for f16, 1 for q8
    uint32_t heads, dim, stride; // the last is a value's, in elements
} tri_cuda_cache;

typedef struct tri_cuda_rope {
    tri_cuda_cache cache;
    const tri_cuda_place *places;
    const float *angles;
    const float *joined; // each head's query and gate, or NULL when the queries are in q already
    float *q, *gate;
    const float *k, *v;
    const float *q_gain, *k_gain;
    tri_cuda_fault_site site;
    float q_eps, k_eps;
    uint32_t query_heads, pairs;
} tri_cuda_rope;

// The queries that share a block, and how many bytes of a thread's keys or values are in shared
// memory at a time.
enum {
    TRI_CUDA_FEW_QUERIES = 4,
    TRI_CUDA_FEW_STAGE = 256,
    TRI_CUDA_MANY_QUERIES = 16,
    TRI_CUDA_MANY_STAGE = 128,
    TRI_CUDA_ATTENTION_SHARED = 1024 // for each query's totals, and for padding
};

#define TRI_CUDA_ATTEND_SHARED(queries, stage, stride)     \
    (TRI_CUDA_ATTENTION_SHARED + TRI_CUDA_SPAN * (stage) + \
     (queries) * (TRI_CUDA_SPAN + (stride)) * sizeof(float))

enum { TRI_CUDA_MIXTURE_HEAD = 2 }; // the peak and the mass

typedef struct tri_cuda_attention {
    tri_cuda_cache cache;
    const tri_cuda_place *places;
    const tri_cuda_run *runs;
    const float *q;
    float *result;
    // [tokens][query heads][spans]{peak, mass, mixed[dim]} when each span has a block of its own;
    // NULL when a block takes them all.
    float *mixtures;
    uint32_t query_heads, spans;
} tri_cuda_attention;

// ---- DeltaNet ----

enum {
    TRI_CUDA_DELTA_THREADS = 320, // enough for one token's q, k, v and gates at once
    TRI_CUDA_DELTA_COLUMNS = 64,  // of a matrix in the state
    TRI_CUDA_DELTA_BATCH = 16,    // rows of the state that a thread loads at once
    TRI_CUDA_DELTA_CHUNK = 16,    // the most tokens that are filtered at once
    TRI_CUDA_MAX_TAPS = 8
};

// A warp's columns of the state, and for each token of a chunk its q, k, v, decay and beta.
#define TRI_CUDA_DELTA_SHARED(key_stride, chunk)                                       \
    (((key_stride)*TRI_CUDA_WARP + (chunk) * (2 * (key_stride) + TRI_CUDA_WARP + 2)) * \
     sizeof(float))

typedef struct tri_cuda_delta {
    const tri_cuda_segment *segments;
    const float *qkv, *a, *b;
    const float *taps, *rates, *dt_bias, *gain;
    float *result;
    tri_cuda_fault_site site;
    uint64_t matrices, inputs, gates; // where this layer's lie in a state, in floats
    float eps;
    uint32_t tokens, channels, tap_count, tiled;
    uint32_t key_heads, value_heads, key_dim, value_dim;
    uint32_t key_stride, chunk;
    uint32_t norm_blocks; // the first of delta_finish
} tri_cuda_delta;

// ---- The roofline ----

enum { TRI_CUDA_STREAM_LOADS = 8 }; // by each thread

typedef struct tri_cuda_stream {
    const void *bytes;
    uint32_t *sink;
    uint64_t loads;
} tri_cuda_stream;

#ifndef __cplusplus
#pragma GCC diagnostic pop
#endif
