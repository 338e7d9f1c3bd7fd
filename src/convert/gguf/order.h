// How GGUF reorders a tensor's rows and columns. "Our" order is that of transformers.
#pragma once

#include "convert/gguf/architecture.h"
#include "convert/rotary_order.h"

// With K key heads of R value heads each, GGUF tiles the value heads: our head k * R + r lies at
// place r * K + k. All zero when nothing moves.
typedef struct tri_tiling {
    size_t start; // of the first value head; what comes before stays
    size_t width; // of a head
    size_t key_heads, repeats;
} tri_tiling;

typedef struct tri_gguf_order {
    size_t rotary_span; // see convert/rotary_order.h
    tri_tiling rows, cols;
} tri_gguf_order;

// Rotated columns cannot move, so those of a rotated model's `ssm_out` are left as they are.
tri_gguf_order tri_gguf_order_of(const tri_gguf_architecture *architecture,
                                 const tri_config *config, const tri_slot *slot);

// Where GGUF keeps our `index`.
static inline size_t tri_tiled(const tri_tiling *tiling, size_t index) {
    if (tiling->width == 0 || index < tiling->start) return index;
    const size_t head = (index - tiling->start) / tiling->width;
    const size_t place = head % tiling->repeats * tiling->key_heads + head / tiling->repeats;
    return index - head * tiling->width + place * tiling->width;
}

// The inverse: our index of what GGUF keeps at `index`.
static inline size_t tri_untiled(const tri_tiling *tiling, size_t index) {
    const tri_tiling inverse = {tiling->start, tiling->width, tiling->repeats, tiling->key_heads};
    return tri_tiled(&inverse, index);
}

static inline size_t tri_gguf_row_of(const tri_gguf_order *order, size_t row) {
    return tri_tiled(&order->rows, tri_row_to_neighbours(row, order->rotary_span));
}

static inline size_t tri_gguf_row_at(const tri_gguf_order *order, size_t row) {
    return tri_row_from_neighbours(tri_untiled(&order->rows, row), order->rotary_span);
}

// DeltaNet's small tensors have a column for each head or channel, and are read number by number.
// GGUF holds the filter's taps transposed.
static inline bool tri_gguf_is_by_channel(tri_role role) {
    return role == TRI_ROLE_DELTA_TAPS || role == TRI_ROLE_DELTA_A ||
           role == TRI_ROLE_DELTA_DT_BIAS;
}

static inline tri_shape tri_gguf_shape_of(const tri_slot *slot) {
    if (slot->role != TRI_ROLE_DELTA_TAPS) return slot->shape;
    return tri_matrix_shape(slot->shape.dims[1], slot->shape.dims[0]);
}
