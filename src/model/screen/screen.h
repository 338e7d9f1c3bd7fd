// The screen is a copy of the head (the output projection) in a few bits a weight, with a bound on
// each row's error. It rules most tokens out without reading their exact rows. docs/screen.md has
// the proof.
//
// With x = (weight - column mean) / column scale, each stage approximates what the stages before it
// left of x, as scale * (code - (2^bits - 1) / 2).
#pragma once

#include "base/float.h"
#include "os/pool.h"

enum {
    TRI_SCREEN_STAGES = 2,
    TRI_SCREEN_STAGE_STATS = 3, // numbers kept for each row and stage
    TRI_SCREEN_ROW_STATS = 1 + TRI_SCREEN_STAGES * TRI_SCREEN_STAGE_STATS
};

#define TRI_SCREEN_MAX_VALUE 0x1p30F // of a weight or an activation
#define TRI_SCREEN_MAX_NORM 0x1p40F

static inline unsigned tri_screen_bits(size_t stage) {
    return stage == 0 ? 5 : 4;
}

// The code that would stand for zero.
static inline float tri_screen_centre(size_t stage) {
    return (float)((1U << tri_screen_bits(stage)) - 1) / 2;
}

typedef struct tri_screen_stage {
    const uint8_t *codes; // [rows][tri_screen_row_bytes], as kernel.h lays them out
    const float *scale;
    const float *residual_norm; // at least the 2-norm of what this stage leaves of the row
    const float *residual_peak; // at least its largest magnitude
} tri_screen_stage;

// Points into the mapped file. All zero for a file without a screen.
typedef struct tri_screen {
    size_t rows, cols;
    const float *column_mean, *column_scale;
    const float *row_norm; // at least the 2-norm of the row's x, and at least each bound above
    tri_screen_stage stages[TRI_SCREEN_STAGES];
} tri_screen;

// ---- In a file: four tensors of two dimensions, all present or none ----

// In the order of their names.
typedef enum tri_screen_part {
    TRI_SCREEN_COARSE,  // bytes: the codes of stage 0
    TRI_SCREEN_COLUMNS, // F32 [2][cols]: means, scales
    TRI_SCREEN_FINE,    // bytes: the codes of stage 1
    TRI_SCREEN_ROWS,    // F32 [7][rows]: norms; then each stage's scales, residual norms and peaks
    TRI_SCREEN_PARTS
} tri_screen_part;

typedef struct tri_screen_tensor {
    const char *name; // static
    bool is_f32;      // otherwise bytes
    size_t rows, cols;
    size_t row_bytes;
} tri_screen_tensor;

// What `part` looks like for a head of this shape.
tri_screen_tensor tri_screen_describe(tri_screen_part part, size_t head_rows, size_t head_cols);

// Binds tensors that have the described types and shapes, and checks that the numbers in the two
// small ones are in range. The codes are not read.
tritium_status tri_screen_bind(const void *const parts[TRI_SCREEN_PARTS], size_t head_rows,
                               size_t head_cols, tri_screen *screen, tritium_error *error);

// Checks every stored bound against the head. The error names the first row whose bound is false.
tritium_status tri_screen_verify(const tri_screen *screen, const tri_dense *head, tri_pool *pool,
                                 tritium_error *error);

// The error for a screen that is wrong about the head's "row" or "column" `index`.
tritium_status tri_screen_damaged(const char *where, size_t index, tritium_error *error);

// ---- Making one. The bytes depend on the head alone, not on the machine or the threads ----

// A head that need not be in memory. Rows are read several times, from several threads at once.
typedef struct tri_head_source {
    size_t rows, cols;
    // Writes the row's values exactly as the file will store them, widened.
    void (*read_row)(const void *context, size_t row, float *values);
    const void *context;
} tri_head_source;

// `head` must outlive the result.
tri_head_source tri_head_source_of(const tri_dense *head);

typedef struct tri_screen_builder tri_screen_builder;

// Reads the head twice and keeps 28 bytes a row. `pool` may be NULL; it and the source's context
// must outlive the builder. Fails on a weight that is not finite or is absurdly large.
tritium_status tri_screen_builder_create(const tri_head_source *head, tri_pool *pool,
                                         tri_screen_builder **builder, tritium_error *error);
void tri_screen_builder_destroy(tri_screen_builder *builder);

// Writes `count` rows of a part, from `first` on, as tri_screen_describe counts them. Any order
// will do; a few megabytes a call keep the threads busy.
void tri_screen_builder_emit(tri_screen_builder *builder, tri_screen_part part, size_t first,
                             size_t count, void *bytes);
