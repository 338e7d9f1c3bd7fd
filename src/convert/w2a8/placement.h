// Where each of our tensors lies in a W2A8 file, and the keys of the file's metadata.
#pragma once

#include "model/family.h"

#define TRI_W2A8_VERSION "1"
#define TRI_W2A8_VERSION_KEY "tritium.w2a8"
#define TRI_W2A8_CONFIG_KEY "tritium.config"
#define TRI_W2A8_DEFAULTS_KEY "tritium.generation_config"
#define TRI_W2A8_TOKENIZER_KEY "tritium.tokenizer" // as in a .trit file, in hexadecimal
#define TRI_W2A8_SCALES_KEY "tritium.scales"       // JSON: each projection's exact scale

enum { TRI_W2A8_SCALE_SLOTS = 4 }; // in a weight_scale tensor; the unused ones are 0

// q, k and v are stacked as the parts of one tensor, and so are gate and up.
typedef struct tri_placement {
    char name[96];
    char scale_name[96];
    size_t part, parts;
    size_t first_row; // of this part
    tri_shape shape;  // of the whole tensor as stored: a projection has a byte for four columns
} tri_placement;

tri_placement tri_w2a8_place(const tri_slot *slot, const tri_config *config);

// Refuses a tensor that the layout cannot hold.
tritium_status tri_w2a8_check_slot(const tri_slot *slot, tritium_error *error);

// The place of the copy of the embedding that stands for a tied head.
tri_slot tri_w2a8_tied_head(const tri_config *config);
