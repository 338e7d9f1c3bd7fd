// The model's tensors by role. They point into the mapped file.
#pragma once

#include "base/float.h"
#include "format/beat.h"
#include "model/config.h"

typedef struct tri_norm {
    const float *gain; // NULL when the model has no norm here
    float eps;
} tri_norm;

typedef struct tri_projection {
    tri_ternary matrix; // [outputs][inputs]
    tri_norm own_norm;  // applied after the layer's norm; all projections have one, or none has
} tri_projection;

typedef struct tri_layer {
    tri_norm attention_norm;
    tri_projection q, k, v;
    tri_norm attention_sub_norm;
    tri_projection o;

    tri_norm mlp_norm;
    tri_projection gate, up;
    tri_norm mlp_sub_norm;
    tri_projection down;
} tri_layer;

typedef struct tri_weights {
    tri_dense embedding; // [vocab][hidden]
    tri_layer *layers;
    tri_norm final_norm;
    tri_dense head; // [vocab][hidden]; the embedding again when they are tied
} tri_weights;
