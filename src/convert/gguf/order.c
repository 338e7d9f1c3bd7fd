#include "convert/gguf/order.h"

static tri_tiling value_heads(const tri_delta_config *delta, size_t start, size_t width) {
    if (delta->tiled || delta->value_heads == delta->key_heads) return (tri_tiling){0};
    return (tri_tiling){start, width, delta->key_heads, delta->value_heads / delta->key_heads};
}

tri_gguf_order tri_gguf_order_of(const tri_gguf_architecture *architecture,
                                 const tri_config *config, const tri_slot *slot) {
    const tri_delta_config *delta = &config->delta;
    const size_t queries_and_keys = 2 * delta->key_heads * delta->key_dim;
    const tri_role role = slot->role;
    tri_gguf_order order = {0};
    if (architecture->neighbour_pairs) order.rotary_span = tri_rotary_span(slot, config);
    if (role == TRI_ROLE_DELTA_QKV)
        order.rows = value_heads(delta, queries_and_keys, delta->value_dim);
    else if (role == TRI_ROLE_DELTA_GATE)
        order.rows = value_heads(delta, 0, delta->value_dim);
    else if (role == TRI_ROLE_DELTA_ALPHA || role == TRI_ROLE_DELTA_BETA)
        order.rows = value_heads(delta, 0, 1);
    else if (role == TRI_ROLE_DELTA_TAPS)
        order.cols = value_heads(delta, queries_and_keys, delta->value_dim);
    else if (role == TRI_ROLE_DELTA_A || role == TRI_ROLE_DELTA_DT_BIAS)
        order.cols = value_heads(delta, 0, 1);
    else if (role == TRI_ROLE_DELTA_OUT && config->hadamard_block == 0)
        order.cols = value_heads(delta, 0, delta->value_dim);
    return order;
}
