// The roofline: memory read in bands like the weights, with nothing to compute.
#pragma once

#include "kernel/vector/common.h"

enum { STREAM_ROW = 10 * TRI_CACHE_LINE };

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
    const size_t rows = size / STREAM_ROW;
    words total = {0};
    for (band_walk walk = first_row(rows, STREAM_ROW); walk.row < rows; next_row(&walk))
        UNROLLED (size_t at = 0; at < STREAM_ROW; at += TRI_CACHE_LINE) {
            prefetch((uintptr_t)data + walk.upcoming * STREAM_ROW + at);
            total ^= read_line(data + walk.row * STREAM_ROW + at);
        }
    for (size_t at = rows * STREAM_ROW; at < size; at += TRI_CACHE_LINE)
        total ^= read_line(data + at);

    uint64_t folded = 0;
    for (size_t i = 0; i < sizeof total / sizeof folded; i++) folded ^= total[i];
    return folded;
}
