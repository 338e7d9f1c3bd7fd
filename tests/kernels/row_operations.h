// Every row kernel behind one signature, so that the checks and the timing share one list.
#pragma once

#include "kernels/harness.h"

typedef struct row_inputs {
    size_t n;
    float *x, *y;
    float *gain; // may be NULL
    int32_t *gate, *up;
    float factor;        // brings x * gain within +-127
    double wide_factor;  // the same for the gated product
    size_t block, group; // the largest that divide n
    float *taps;
    size_t tap_count;
} row_inputs;

typedef struct row_operation {
    const char *name;
    run_fn *run;  // takes a row_inputs
    size_t count; // of outputs; 0 for n
    element type;
    bool on_blocks; // n must be a multiple of 64
} row_operation;

// NULL past the last.
const row_operation *row_operation_at(size_t index);

// In guarded buffers: x and y up to `limit`, and sums up to `sum_limit`.
row_inputs draw_row_inputs(size_t n, float limit, int32_t sum_limit, bool with_gain);

// In place of the four that draw_row_inputs gives.
void draw_taps(row_inputs *in, size_t count);
