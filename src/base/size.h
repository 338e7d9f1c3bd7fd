// Arithmetic on sizes. Any size that came from a file goes through the checked forms.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define TRI_COUNT(array) (sizeof(array) / sizeof((array)[0]))

enum { TRI_CACHE_LINE = 64 };

static inline size_t tri_min(size_t a, size_t b) {
    return a < b ? a : b;
}

static inline size_t tri_max(size_t a, size_t b) {
    return a > b ? a : b;
}

static inline size_t tri_ceil_div(size_t size, size_t unit) {
    return size / unit + (size % unit != 0);
}

static inline size_t tri_round_up(size_t size, size_t unit) {
    return tri_ceil_div(size, unit) * unit;
}

// False when the result does not fit.
static inline bool tri_checked_add(uint64_t a, uint64_t b, uint64_t *sum) {
    return !__builtin_add_overflow(a, b, sum);
}

static inline bool tri_checked_mul(uint64_t a, uint64_t b, uint64_t *product) {
    return !__builtin_mul_overflow(a, b, product);
}
