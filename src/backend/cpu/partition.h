// How the CPU backend cuts a product into pieces for its threads. The matrices of one job count as
// a single tall one.
#pragma once

#include "kernel/kernel.h"

typedef struct tri_interval {
    size_t first, end;
} tri_interval;

typedef struct tri_piece {
    tri_interval rows, tokens;
} tri_piece;

typedef struct tri_partition {
    size_t rows, row_tile, row_parts;
    size_t tokens, token_tile, token_parts;
    size_t taper; // each part of the rows is cut again, into this many pieces that halve in size
} tri_partition;

tri_partition tri_partition_plan(const tri_ternary_kernel *kernel, size_t rows, size_t cols,
                                 size_t tokens, size_t threads);

// The pieces cover every row and token once. Some may be empty.
size_t tri_partition_count(const tri_partition *partition);
tri_piece tri_partition_piece(const tri_partition *partition, size_t index);
