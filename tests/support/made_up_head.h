// Heads and hidden states that are hard on the screen.
#pragma once

#include "base/float.h"

typedef enum head_kind {
    HEAD_GAUSSIAN,
    HEAD_NEAR_TIES, // a few rows, repeated exactly or to within a last bit or two
    HEAD_OUTLIERS,  // huge, tiny and zero rows, single huge weights, constant and shifted columns
    HEAD_KINDS
} head_kind;

typedef enum state_kind {
    STATE_GAUSSIAN,
    STATE_OUTLIERS, // three activations hundreds of times the rest
    STATE_ONE_HOT,
    STATE_SUBNORMAL,
    STATE_ZERO, // every logit ties
    STATE_KINDS
} state_kind;

// Logits have a spread of about 3 against a Gaussian state. Release the values with free_head.
tri_dense make_up_head(head_kind kind, tri_float_type type, size_t rows, size_t cols);
void free_head(tri_dense head);

void make_up_state(state_kind kind, uint64_t *random, size_t cols, float *state);
