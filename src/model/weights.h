// The model's tensors by role. They point into the mapped file.
#pragma once

#include "base/float.h"
#include "format/trit.h"
#include "model/config.h"
#include "model/screen/screen.h"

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
    tri_dense head;    // [vocab][hidden]; the embedding again when they are tied
    tri_screen screen; // no rows when the file has none
    float *widened;    // the gains of a file that does not hold them as F32
} tri_weights;

// Requires exactly the tensors that the config calls for. Free `weights` even after a failure.
tritium_status tri_weights_bind(const tri_trit *file, const tri_config *config,
                                tri_weights *weights, tritium_error *error);
void tri_weights_free(tri_weights *weights);

// The name, type and shape of one of the screen's tensors.
tri_tensor tri_screen_record(const tri_config *config, tri_screen_part part);

// Whether a tensor of a .trit file is a section or a part of the screen, and so no weight.
bool tri_is_auxiliary(const char *name);
