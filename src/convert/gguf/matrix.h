// One tensor of a GGUF file, decoded into our order as its rows are asked for.
#pragma once

#include "convert/gguf/order.h"
#include "convert/gguf/types.h"
#include "convert/scales.h"

// A tensor whose bytes are all there.
typedef struct tri_gguf_matrix {
    const char *name;
    const tri_gguf_type *type;
    const uint8_t *data;
    size_t rows, cols, bytes;
    bool mapped; // its pages may be dropped once read
    tri_gguf_order order;
    float factor; // multiplies a ternary one's scales
} tri_gguf_matrix;

// For these, the stream's `source` is a tri_gguf_matrix.
tri_rows_fn tri_gguf_read_ternary, tri_gguf_read_dense, tri_gguf_read_by_channel;

// Reads no more of the matrix than its type makes necessary. With `groups_only`, the survey is good
// for tri_survey_use_groups alone.
tritium_status tri_gguf_survey(const tri_gguf_matrix *matrix, bool groups_only, tri_pool *pool,
                               tri_scale_survey *survey, tritium_error *error);

bool tri_gguf_same_matrix(const tri_gguf_matrix *a, const tri_gguf_matrix *b);
