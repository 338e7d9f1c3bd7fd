// Estimates logits from the screen. For every row, estimate + margin is at least the logit that
// tri_head_logits computes; docs/screen.md proves it.
#pragma once

#include "base/memory.h"
#include "kernel/kernel.h"
#include "model/screen/screen.h"

enum {
    TRI_SCREEN_MAX_QUERIES = 16, // that share one scan
    TRI_SCREEN_MAX_REFINED = 1024
};

// One hidden state, scaled by column and rounded to whole units.
typedef struct tri_screen_query {
    const int8_t *digits; // [digit_count][width]: the units in base 256, highest digit first
    double unit;
    double total;  // the sum of the units
    double offset; // the part of every logit that comes from the column means

    // A row's margin is linear in the bounds that it stores.
    float per_residual_norm[TRI_SCREEN_STAGES], per_residual_peak[TRI_SCREEN_STAGES];
    float per_row_norm, constant;
} tri_screen_query;

typedef struct tri_screen_scanner {
    const tri_screen *screen;
    const tri_kernels *kernels;
    tri_pool *pool;
    size_t width;                         // the columns, rounded up to whole blocks
    double peakedness[TRI_SCREEN_STAGES]; // a typical residual's peak over its norm
    int32_t *units;                       // [cols]
    int8_t *digits;                       // [TRI_SCREEN_MAX_QUERIES * 2][width]
    size_t digit_count, query_count;      // of the latest scan
    tri_screen_query queries[TRI_SCREEN_MAX_QUERIES];
} tri_screen_scanner;

// Takes its arrays from `layout`.
void tri_screen_scanner_init(tri_screen_scanner *scanner, const tri_screen *screen,
                             const tri_kernels *kernels, tri_pool *pool, tri_layout *layout);

// Stage 0, for all rows and up to TRI_SCREEN_MAX_QUERIES hidden states: estimates[count][rows].
// False, with nothing done, when a state lies outside the range that the proof covers.
bool tri_screen_scan(tri_screen_scanner *scanner, const float *hidden, size_t count,
                     float *estimates);

// Stage 1, for up to TRI_SCREEN_MAX_REFINED rows and one state of the latest scan: improves
// estimates[rows[i]], which must be stage 0's. Threads may refine different rows at once.
void tri_screen_refine(const tri_screen_scanner *scanner, size_t query, const uint32_t *rows,
                       size_t count, float *estimates);

// The same for all rows and the states from `first_query` on, in one reading of stage 1.
// `estimates` is the whole scan's.
void tri_screen_refine_all(const tri_screen_scanner *scanner, size_t first_query, float *estimates);

// Whether that is quicker than picking out `rows_each` rows for each of those states.
bool tri_screen_refining_all_pays(const tri_screen_scanner *scanner, size_t first_query,
                                  size_t rows_each);

static inline float tri_screen_margin(const tri_screen *screen, const tri_screen_query *query,
                                      size_t stage, size_t row) {
    return (query->per_residual_norm[stage] * screen->stages[stage].residual_norm[row] +
            query->per_residual_peak[stage] * screen->stages[stage].residual_peak[row]) +
           (query->per_row_norm * screen->row_norm[row] + query->constant);
}
