// The ways in which transformers stores a ternary projection, and their decoding into beats.
#pragma once

#include "convert/safetensors.h"
#include "convert/scales.h"

typedef enum tri_hf_storage {
    TRI_HF_UNDECLARED,  // floats that are ternary group by group, and float activations
    TRI_HF_MULTIPLYING, // trits, and a weight_scale that multiplies them
    TRI_HF_DIVIDING,    // trits, and a weight_scale that divides them
    TRI_HF_MASTER       // latent weights, which the model ternarises as it runs
} tri_hf_storage;

// From a parsed config.json.
tritium_status tri_hf_storage_of(const json_t *config, const tri_family *family,
                                 tri_hf_storage *storage, tritium_error *error);

typedef struct tri_hf_decoder {
    tri_hf_storage storage;
    tri_pool *pool;
    tri_rounding rounding; // of the tensors so far
} tri_hf_decoder;

// `scale` is NULL when there is none. Weights that are not packed are read once here.
tritium_status tri_hf_projection(tri_hf_decoder *decoder, const tri_safetensor *weight,
                                 const tri_safetensor *scale, tri_stream *stream,
                                 tritium_error *error);

// Makes the dense stream of an embedding or a head ternary, if the model has group scales and the
// values are ternary too.
tritium_status tri_hf_try_as_ternary(tri_hf_decoder *decoder, const tri_safetensor *weight,
                                     tri_stream *stream, tritium_error *error);
