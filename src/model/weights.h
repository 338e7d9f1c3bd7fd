// The model's tensors by role. They point into the mapped file.
#pragma once

#include "base/buffer.h"
#include "base/float.h"
#include "format/trit.h"
#include "model/config.h"
#include "model/screen/screen.h"

typedef struct tri_attention_weights {
    tri_projection q, k, v;
    tri_norm q_norm, k_norm; // of each head
    tri_norm sub_norm;
    tri_projection o;
} tri_attention_weights;

typedef struct tri_delta_net_weights {
    tri_projection qkv, gate, a, b;
    tri_delta_rule rule;
    tri_projection out;
} tri_delta_net_weights;

typedef struct tri_mlp_weights {
    tri_projection gate, up;
    tri_norm sub_norm;
    tri_projection down;
} tri_mlp_weights;

// A mixer and an MLP. The other kind of mixer is all zero.
typedef struct tri_layer {
    tri_mixer mixer;
    size_t cache_layer; // how many layers before it have the same kind of mixer
    tri_norm mixer_norm;
    tri_attention_weights attention;
    tri_delta_net_weights delta_net;

    tri_norm mlp_norm;
    tri_mlp_weights mlp;
} tri_layer;

typedef struct tri_weights {
    tri_projection embedding; // [vocab][hidden]
    tri_layer *layers;
    tri_norm final_norm;
    tri_projection head; // [vocab][hidden]; the embedding again when they are tied
    tri_screen screen;   // no rows when the file has none
    float *widened;      // the vectors of a file that does not hold them as F32
} tri_weights;

enum { TRI_MAX_LAYER_PROJECTIONS = 8 };

typedef struct tri_named_projection {
    const char *name; // static
    const tri_projection *projection;
} tri_named_projection;

// Lists a layer's projections in the order of the forward pass, and returns their count.
size_t tri_layer_projections(const tri_layer *layer,
                             tri_named_projection list[TRI_MAX_LAYER_PROJECTIONS]);

// What a pass reads of its projections.
uint64_t tri_layer_bytes(const tri_layer *layer);

// Appends a tri_weight_array for everything that a pass or the head reads.
void tri_weights_list_arrays(const tri_weights *weights, const tri_config *config,
                             tri_buffer *arrays);

// Requires exactly the tensors that the config calls for. Free `weights` even after a failure.
tritium_status tri_weights_bind(const tri_trit *file, const tri_config *config,
                                tri_weights *weights, tritium_error *error);
void tri_weights_free(tri_weights *weights);

// The name, type and shape of one of the screen's tensors.
tri_tensor tri_screen_record(const tri_config *config, tri_screen_part part);

typedef struct tri_transposed_name {
    char text[64];
} tri_transposed_name;

// The record of a layer's `down`, transposed. It points to `name`.
tri_tensor tri_transposed_record(const tri_config *config, size_t layer, tri_transposed_name *name);

// Whether each transposed matrix is the transpose of its original. Counts them.
tritium_status tri_weights_verify_transposed(const tri_weights *weights, const tri_config *config,
                                             size_t *count, tritium_error *error);

// Whether a tensor of a .trit file is a section, a transposed copy or a part of the screen, and so
// no weight.
bool tri_is_auxiliary(const char *name);
