// The keys under `prism.`, which describe the signed Hadamard rotation of Bonsai 2.
#pragma once

#include "convert/checkpoint.h"
#include "convert/gguf/architecture.h"
#include "convert/gguf/header.h"

typedef struct tri_gguf_rotation {
    size_t block;                                    // 0 when the file has no rotation
    bool tied_output;                                // the rotated embedding is the head too
    bool values_grouped;                             // ssm_out's columns are in transformers' order
    const tri_gguf_entry *sign_widths, *sign_values; // NULL when every sign is +1
} tri_gguf_rotation;

// Refuses a key or a value that it does not know.
tritium_status tri_gguf_read_rotation(const tri_gguf *file, tri_gguf_rotation *rotation,
                                      tritium_error *error);

// The stream of a slot that holds signs. `rotation` outlives it.
tritium_status tri_gguf_open_signs(const tri_gguf_rotation *rotation, const tri_slot *slot,
                                   tri_stream *stream, tritium_error *error);

// What the forward pass does with a tensor of a rotated model.
typedef enum tri_gguf_rotation_kind {
    TRI_GGUF_SKIPPED,
    TRI_GGUF_PLAIN,
    TRI_GGUF_ROTATED_INPUT,
    TRI_GGUF_ROTATED_ROWS // the embedding
} tri_gguf_rotation_kind;

// Requires the file's lists of names to agree with `kinds`, which has an entry for each of the
// file's tensors, and is overwritten.
tritium_status tri_gguf_check_rotated(const tri_gguf *file, const tri_gguf_rotation *rotation,
                                      tri_gguf_rotation_kind *kinds, tritium_error *error);

// Writes nothing for a model without the rotation.
tritium_status tri_gguf_put_rotation(tri_gguf_header *header,
                                     const tri_gguf_architecture *architecture,
                                     const tri_checkpoint *checkpoint, tritium_error *error);
