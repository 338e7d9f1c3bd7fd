// The roofline: memory read in bands like the weights, with nothing to compute.
#pragma once

#include "kernel/vector/common.h"

typedef uint64_t words __attribute__((vector_size(sizeof(floats))));

TILE words read_line(const uint8_t *line) {
    words total = {0};
    UNROLLED (size_t b = 0; b < TRI_CACHE_LINE; b += sizeof total) {
        words part;
        memcpy(&part, line + b, sizeof part);
        total ^= part;
    }
    return total;
}

TILE uint64_t vector_stream(const void *bytes, size_t size) {
    const uint8_t *data = bytes;
    // An odd count of lines, so that the bands fall in different cache sets.
    const size_t lines = size / TRI_CACHE_LINE / BANDS;
    const size_t band = (lines > 0 && lines % 2 == 0 ? lines - 1 : lines) * TRI_CACHE_LINE;
    words total = {0};
    for (size_t at = 0; at < band; at += TRI_CACHE_LINE)
        UNROLLED (size_t b = 0; b < BANDS; b++) total ^= read_line(data + b * band + at);
    for (size_t at = BANDS * band; at < size; at += TRI_CACHE_LINE) total ^= read_line(data + at);

    uint64_t folded = 0;
    for (size_t i = 0; i < sizeof total / sizeof folded; i++) folded ^= total[i];
    return folded;
}
