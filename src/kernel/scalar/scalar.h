// The scalar kernels, which define the results, and the pieces of them that vector code shares.
#pragma once

#include <math.h>

#include "kernel/kernel.h"

extern const tri_ternary_kernel tri_scalar_ternary, tri_scalar_grouped;
extern const tri_row_kernels tri_scalar_row;

void tri_scalar_screen(const tri_screen_task *task);
void tri_scalar_dense(const tri_dense_task *task);
void tri_scalar_attend(const tri_attention_task *task);
void tri_scalar_delta(const tri_delta_task *task);
uint64_t tri_scalar_stream(const void *bytes, size_t size);

// ---- A ternary product of either kind, from any way of summing whole beats ----

// Each beat's codes take TRI_BEAT_COLS bytes, in any order.
typedef int32_t tri_beats_sum_fn(const tri_beat *beats, size_t count, const int8_t *arranged);

void tri_append_code_scales(const tri_arrange_task *task); // where the product reads them
void tri_multiply_by_rows(const tri_ternary_task *task, tri_beats_sum_fn *sum_of);

// ---- sum16 ----

enum { TRI_PARTIALS = 16 };

static inline float tri_sum16_total(float partial[TRI_PARTIALS]) {
    for (size_t width = TRI_PARTIALS / 2; width >= 1; width /= 2)
        for (size_t j = 0; j < width; j++) partial[j] += partial[j + width];
    return partial[0];
}

static inline double tri_sum16_wide_total(double partial[TRI_PARTIALS]) {
    for (size_t width = TRI_PARTIALS / 2; width >= 1; width /= 2)
        for (size_t j = 0; j < width; j++) partial[j] += partial[j + width];
    return partial[0];
}

// These take up a sum16 at element `from`, with the partial sums and the peak so far. Vector code
// hands them its last few elements.
float tri_finish_dot(const void *row, tri_float_type type, const float *vector, size_t from,
                     size_t n, float partial[TRI_PARTIALS]);
tri_extent tri_finish_measure(const float *x, const float *gain, size_t from, size_t n,
                              float partial[TRI_PARTIALS], float peak);
tri_wide_extent tri_finish_measure_gated(const int32_t *gate, const int32_t *up, const float *gain,
                                         size_t from, size_t n, double partial[TRI_PARTIALS],
                                         double peak);

static inline void tri_rotate_pair(float *a, float *b, float cosine, float sine) {
    const float turned_a = *a * cosine - *b * sine;
    *b = *b * cosine + *a * sine;
    *a = turned_a;
}

// An all-zero group gets this peak, and so zero codes.
static const float TRI_LEAST_GROUP_PEAK = 0x1p-64F;

// ---- exp32 ----

static const float TRI_EXP_LOWEST = -64;
static const float TRI_EXP_HIGHEST = 88;
static const float TRI_LOG2_E = 0x1.715476p0F;
static const float TRI_MINUS_LN2_HIGH = -0x1.62e43p-1F;
static const float TRI_MINUS_LN2_LOW = 0x1.05c61p-29F;
static const float TRI_EXP_SERIES[] = {1.0F / 5040, 1.0F / 720, 1.0F / 120, 1.0F / 24,
                                       1.0F / 6,    1.0F / 2,   1,          1};
