// Gathers the low bits of eight bytes into one byte, and back, to convert eight weights at a time.
#pragma once

#include <stdint.h>

#define TRI_BYTE_LOW_BITS UINT64_C(0x0101010101010101)

static inline uint64_t tri_gather_bits(uint64_t bytes) {
    return (bytes & TRI_BYTE_LOW_BITS) * 0x0102040810204080 >> 56;
}

static inline uint64_t tri_spread_bits(uint64_t bits) {
    const uint64_t chosen = (bits & 0xFF) * TRI_BYTE_LOW_BITS & 0x8040201008040201;
    return (chosen + 0x7F * TRI_BYTE_LOW_BITS) >> 7 & TRI_BYTE_LOW_BITS;
}
