// GGUF's architectures, and its names for keys and tensors.
#pragma once

#include "convert/gguf/container.h"
#include "model/family.h"

typedef struct tri_gguf_architecture {
    const char *name;
    tri_activation activation; // implied: other readers take no key for it
    bool sub_norms;
    bool neighbour_pairs; // see convert/rotary_order.h
    bool plain_only;      // other readers assume a tied head, square q and o, and no rope_freqs
} tri_gguf_architecture;

// That of a file; and the one under which other readers compute a model as we do.
tritium_status tri_gguf_architecture_of(const tri_gguf *file, const tri_gguf_architecture **found,
                                        tritium_error *error);
tritium_status tri_gguf_architecture_for(const tri_config *config,
                                         const tri_gguf_architecture **found, tritium_error *error);

typedef struct tri_gguf_name {
    char text[TRI_GGUF_MAX_NAME + 1];
} tri_gguf_name;

// Such as "llama.block_count".
tri_gguf_name tri_gguf_key(const tri_gguf_architecture *architecture, const char *key);

// Such as "blk.3.attn_q.weight", for the suffix "weight".
tri_gguf_name tri_gguf_tensor_name(tri_role role, size_t layer, const char *suffix);
