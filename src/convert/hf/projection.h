// The ways in which transformers stores a ternary projection, and their decoding into beats.
#pragma once

#include "convert/checkpoint.h"
#include "convert/safetensors.h"

typedef enum tri_hf_storage {
    TRI_HF_UNDECLARED,  // the config does not say that the model is ternary
    TRI_HF_MULTIPLYING, // trits, and a weight_scale that multiplies them
    TRI_HF_DIVIDING,    // trits, and a weight_scale that divides them
    TRI_HF_MASTER       // latent weights, which the model ternarises as it runs
} tri_hf_storage;

// From a parsed config.json.
tritium_status tri_hf_storage_of(const json_t *config, const tri_family *family,
                                 tri_hf_storage *storage, tritium_error *error);

// `scale` is NULL when there is none. Weights that are not packed are read once here.
tritium_status tri_hf_projection(tri_hf_storage storage, const tri_safetensor *weight,
                                 const tri_safetensor *scale, tri_stream *stream,
                                 tritium_error *error);
