// Pages and states as a file holds them: only what is in use, with no padding and none of the
// kernels' tiling of keys. docs/prompt-cache.md has the layout. All pointers are to host memory.
#pragma once

#include "cache/kv.h"
#include "cache/recurrent.h"

// The first `positions` of a page, which take tri_kv_position_bytes each. Unpacking zeroes the
// rest.
void tri_page_pack(const tri_kv_shape *shape, const void *page, size_t positions, uint8_t *packed);
void tri_page_unpack(const tri_kv_shape *shape, const uint8_t *packed, size_t positions,
                     void *page);

typedef struct tri_state_shape {
    const tri_delta_config *delta;
    size_t layers; // that have a state
    size_t pending;
} tri_state_shape;

size_t tri_state_packed_bytes(tri_state_shape shape);
void tri_state_pack(tri_state_shape shape, const void *block, uint8_t *packed);
void tri_state_unpack(tri_state_shape shape, const uint8_t *packed, void *block);
