// Ternary weights whose source does not say how many share a scale: the whole tensor, groups of 128
// columns, or groups of 64. A survey, which is one pass over a matrix's values, finds out.
#pragma once

#include "convert/checkpoint.h"

// Fills one zeroed row, and a scale for each of its beats. A scale may be negative or zero.
typedef tritium_status tri_scaled_row_fn(const void *source, size_t row, tri_beat *beats,
                                         float *scales, tritium_error *error);

typedef struct tri_scaled {
    tri_scaled_row_fn *read_row;
    const void *source;
    size_t rows, cols; // at most TRI_MAX_COLS columns
} tri_scaled;

enum { TRI_MAX_ROW_BEATS = TRI_MAX_COLS / TRI_BEAT_COLS };

// Room for one row of any ternary stream.
typedef struct tri_grouped_row {
    tri_beat beats[TRI_MAX_ROW_BEATS];
    uint16_t room_for_scales[TRI_MAX_ROW_BEATS];
} tri_grouped_row;

// A tri_scaled_row_fn for a tri_dense. Refuses a beat that holds two magnitudes.
tri_scaled_row_fn tri_scaled_row_of_floats;

typedef struct tri_scale_in_row {
    float scale; // positive; 0 when there was none
    size_t row;
} tri_scale_in_row;

// What a survey found, in the beats that are not all zeros.
typedef struct tri_scale_survey {
    tri_scale_in_row first, other; // `other` is the earliest that differs from `first`
    bool unpaired;                 // two beats of one group of 128 differ
    float rounding;                // the largest relative change that F16 makes
} tri_scale_survey;

// Reads the whole matrix.
tritium_status tri_scaled_survey(const tri_scaled *matrix, tri_pool *pool, tri_scale_survey *survey,
                                 tritium_error *error);

// Give `tensor` the one scale, or the widest groups, that the survey found.
tritium_status tri_survey_use_one_scale(const tri_scale_survey *survey, tri_tensor *tensor,
                                        tritium_error *error);
tritium_status tri_survey_use_groups(const tri_scale_survey *survey, tri_tensor *tensor,
                                     tritium_error *error);

// As a tri_rows_fn. Scales come out positive, and as 0 for a group of zeros, so that every packing
// of one model gives the same bytes. `group` is 0 for none.
tritium_status tri_scaled_read(const tri_scaled *matrix, size_t group, size_t first, size_t count,
                               void *rows, tritium_error *error);

// Collects how far a model's group scales were rounded to F16, for one notice. Start from {0}.
typedef struct tri_rounding {
    size_t tensors;
    float worst;
    const char *worst_name;
} tri_rounding;

void tri_rounding_add(tri_rounding *rounding, const tri_scale_survey *survey, const char *name);
void tri_rounding_report(const tri_rounding *rounding, const tri_job *job);
