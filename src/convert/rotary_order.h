// RoPE pairs element j of a head with element j + d/2, as Hugging Face does. Formats that pair
// neighbours instead store the rows of q and k in another order. `head_dim` 0 means no reordering.
#pragma once

#include "model/family.h"

// The `head_dim` to reorder this tensor by: the model's for q and k, and otherwise 0.
static inline size_t tri_rotary_span(const tri_slot *slot, const tri_config *config) {
    const bool rotated =
        slot->form == TRI_FORM_TERNARY && (slot->role == TRI_ROLE_Q || slot->role == TRI_ROLE_K);
    return rotated ? config->head_dim : 0;
}

// Where such a format keeps our row `row`.
static inline size_t tri_row_to_neighbours(size_t row, size_t head_dim) {
    if (head_dim == 0) return row;
    const size_t within = row % head_dim;
    return row - within + within % (head_dim / 2) * 2 + within / (head_dim / 2);
}

// Which of our rows such a format keeps at `row`.
static inline size_t tri_row_from_neighbours(size_t row, size_t head_dim) {
    if (head_dim == 0) return row;
    const size_t within = row % head_dim;
    return row - within + within % 2 * (head_dim / 2) + within / 2;
}
