// The forward pass: the one definition of the model, as operations for a backend.
#pragma once

#include "model/weights.h"

// A model's weights, and its activations on a backend.
typedef struct tri_network {
    const tri_config *config;
    const tri_weights *weights;
    tri_backend *backend;

    tri_activations *x; // the residual stream
    struct {
        tri_activations *q_and_gate, *q, *gate, *k, *v, *mixed;
    } attention;
    struct {
        tri_activations *qkv, *gate, *a, *b, *mixed;
    } delta_net;
    struct {
        tri_activations *gate, *up;
    } mlp;
} tri_network;

// Makes the activations, given the first three fields. False when memory runs out.
bool tri_network_allocate(tri_network *network);

// One pass over the weights. `*hidden` is [all outputs, in order][config->hidden], normalised and
// ready for the head, and is valid until the next pass.
tritium_status tri_forward(const tri_network *network, const tri_pass_segment *segments,
                           size_t count, const float **hidden, tritium_error *error);
