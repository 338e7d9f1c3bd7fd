#include "cache/packing.h"

#include <string.h>

_Static_assert(TRI_DELTA_COLUMNS == 64 && TRI_KEY_GROUP == 32 && TRI_SPAN == 128 &&
                   TRI_MAX_PENDING == 16,
               "files depend on these");

// Packing and unpacking share their loops, and differ only in the direction of each copy.
typedef struct copier {
    const uint8_t *from;
    uint8_t *to;
    bool packing;
    size_t packed; // bytes so far
} copier;

// `count` elements of `size` bytes, which in the block begin at `offset` and lie `stride` elements
// apart. Inlined, so that each memcpy has a constant size.
static inline void copy_strided(copier *c, size_t offset, size_t count, size_t stride,
                                size_t size) {
    const uint8_t *from = c->from + (c->packing ? offset : c->packed);
    uint8_t *to = c->to + (c->packing ? c->packed : offset);
    const size_t from_stride = c->packing ? stride * size : size;
    const size_t to_stride = c->packing ? size : stride * size;
    for (size_t i = 0; i < count; i++) memcpy(to + i * to_stride, from + i * from_stride, size);
    c->packed += count * size;
}

static void copy_bytes(copier *c, size_t offset, size_t size) {
    copy_strided(c, offset, 1, 1, size);
}

// ---- Pages ----

static void copy_position(copier *c, const tri_kv_shape *shape, size_t span, size_t at) {
    const tri_span_layout layout = tri_span_layout_of(shape->type, shape->dim);
    const size_t dim = shape->dim, size = tri_kv_element_size(shape->type);
    const size_t key = span + tri_key_index(dim, at) * size;
    switch (shape->type) {
    case TRI_KV_F32: copy_strided(c, key, dim, TRI_KEY_TILE, sizeof(float)); break;
    case TRI_KV_F16: copy_strided(c, key, dim, TRI_KEY_TILE, sizeof(uint16_t)); break;
    case TRI_KV_Q8: copy_strided(c, key, dim, TRI_KEY_TILE, sizeof(int8_t)); break;
    }
    copy_bytes(c, span + layout.values + at * tri_value_stride(dim) * size, dim * size);
    if (shape->type != TRI_KV_Q8) return;
    copy_strided(c, span + layout.key_scales + at * sizeof(float), tri_ceil_div(dim, TRI_KEY_GROUP),
                 TRI_SPAN, sizeof(float));
    copy_bytes(c, span + layout.value_scales + at * sizeof(float), sizeof(float));
}

static void copy_page(copier c, const tri_kv_shape *shape, size_t positions) {
    const size_t span_bytes = tri_span_layout_of(shape->type, shape->dim).end;
    for (size_t span = 0; span < shape->layers * shape->heads; span++)
        for (size_t at = 0; at < positions; at++) copy_position(&c, shape, span * span_bytes, at);
}

void tri_page_pack(const tri_kv_shape *shape, const void *page, size_t positions, uint8_t *packed) {
    copy_page((copier){.from = page, .to = packed, .packing = true}, shape, positions);
}

void tri_page_unpack(const tri_kv_shape *shape, const uint8_t *packed, size_t positions,
                     void *page) {
    memset(page, 0, tri_kv_page_bytes(shape));
    copy_page((copier){.from = packed, .to = page}, shape, positions);
}

// ---- States ----

// The matrices and the convolution's inputs, which are adjacent.
static size_t leading_bytes(const tri_delta_config *delta, size_t pending) {
    return (delta->value_heads * delta->value_dim * delta->key_dim +
            (delta->taps - 1 + pending) * tri_delta_channels(delta)) *
           sizeof(float);
}

static size_t gate_bytes(tri_state_shape shape) {
    return shape.pending * 2 * shape.delta->value_heads * sizeof(float);
}

size_t tri_state_packed_bytes(tri_state_shape shape) {
    return shape.layers * (leading_bytes(shape.delta, shape.pending) + gate_bytes(shape));
}

static void copy_state(copier c, tri_state_shape shape) {
    for (size_t layer = 0; layer < shape.layers; layer++) {
        const size_t start = layer * tri_layer_state_bytes(shape.delta);
        copy_bytes(&c, start, leading_bytes(shape.delta, shape.pending));
        copy_bytes(&c, start + leading_bytes(shape.delta, TRI_MAX_PENDING), gate_bytes(shape));
    }
}

void tri_state_pack(tri_state_shape shape, const void *block, uint8_t *packed) {
    copy_state((copier){.from = block, .to = packed, .packing = true}, shape);
}

void tri_state_unpack(tri_state_shape shape, const uint8_t *packed, void *block) {
    copy_state((copier){.from = packed, .to = block}, shape);
}
