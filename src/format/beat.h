// The beat: 64 columns of one row, as two bit planes. docs/format.md has the rules.
#pragma once

#include "base/size.h"

enum { TRI_BEAT_COLS = 64, TRI_BEAT_BYTES = 16 };

// The widest row allowed. Its sum, at most 128 * 2^16, is exact in f32 as well as in i32.
enum { TRI_MAX_COLS = 1 << 16 };

typedef struct tri_beat {
    uint64_t pos; // bit k: column k is +1
    uint64_t neg; // bit k: column k is -1
} tri_beat;

// A ternary matrix as it lies in the file. Rows are aligned to 16 bytes and no more, and nothing
// may be read past the last one.
typedef struct tri_ternary {
    const tri_beat *beats;
    size_t rows, cols;
    float scale;
    const char *name;
    size_t group;           // columns that share a scale: 64 or 128; 0 when `scale` serves them all
    const uint16_t *scales; // F16, in the order of tri_scale_index; aligned to a cache line
} tri_ternary;

static inline size_t tri_row_beats(size_t cols) {
    return tri_ceil_div(cols, TRI_BEAT_COLS);
}

// Group scales lie as [rows / TRI_SCALE_ROWS][groups][TRI_SCALE_ROWS], so that a kernel with rows
// in its lanes loads a vector of them at once. Zeros fill up the last rows.
enum { TRI_SCALE_ROWS = 16, TRI_MAX_GROUP = 128 };

// A group is one beat or two, and the beats of a row make whole groups.
static inline bool tri_group_fits(size_t group, size_t cols) {
    return group == TRI_BEAT_COLS || (group == TRI_MAX_GROUP && tri_row_beats(cols) % 2 == 0);
}

static inline size_t tri_row_groups(size_t cols, size_t group) {
    return group ? tri_ceil_div(cols, group) : 0;
}

static inline size_t tri_scale_index(size_t groups, size_t row, size_t group) {
    return (row / TRI_SCALE_ROWS * groups + group) * TRI_SCALE_ROWS + row % TRI_SCALE_ROWS;
}

static inline size_t tri_beat_bytes(const tri_ternary *matrix) {
    return matrix->rows * tri_row_beats(matrix->cols) * TRI_BEAT_BYTES;
}

static inline size_t tri_scale_bytes(const tri_ternary *matrix) {
    return tri_round_up(matrix->rows, TRI_SCALE_ROWS) *
           tri_row_groups(matrix->cols, matrix->group) * sizeof *matrix->scales;
}

// What a product reads of the matrix.
static inline size_t tri_ternary_bytes(const tri_ternary *matrix) {
    return tri_beat_bytes(matrix) + tri_scale_bytes(matrix);
}

static inline int tri_trit_at(const tri_beat *row, size_t col) {
    const tri_beat *beat = &row[col / TRI_BEAT_COLS];
    const size_t bit = col % TRI_BEAT_COLS;
    return (int)(beat->pos >> bit & 1) - (int)(beat->neg >> bit & 1);
}

// Sets a column of a row that began as zeros.
static inline void tri_trit_set(tri_beat *row, size_t col, int trit) {
    tri_beat *beat = &row[col / TRI_BEAT_COLS];
    beat->pos |= (uint64_t)(trit > 0) << col % TRI_BEAT_COLS;
    beat->neg |= (uint64_t)(trit < 0) << col % TRI_BEAT_COLS;
}
