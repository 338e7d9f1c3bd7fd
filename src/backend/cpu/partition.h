// How the CPU's multiplier cuts a product into items for the pool. The matrices of one job count as
// a single tall one.
#pragma once

#include "backend/multiplier.h"

// An item is a tile of rows, with all the tokens; or a block, for a kernel that asks for those.
// Either way the rows are first cut into one slab for each team of threads, at the same places for
// every kernel, so that a row is always read from the same memory node.
typedef struct tri_partition {
    size_t rows, row_tile, teams;
    size_t row_parts; // in each slab
    size_t tokens, token_tile, token_parts;
    bool in_blocks;
    size_t grain; // the fewest items that are worth taking at once
} tri_partition;

tri_partition tri_partition_plan(const tri_ternary_kernel *kernel, size_t rows, size_t cols,
                                 size_t tokens, size_t threads, size_t teams);

// The items cover every row and token once. Some may be empty.
size_t tri_partition_count(const tri_partition *partition);

// The next piece of the items from `*first` up to `end`, which it moves `*first` past.
tri_piece tri_partition_take(const tri_partition *partition, size_t *first, size_t end);

// Every product of a job starts at a multiple of this, which is whole tiles for every kernel.
enum { TRI_PARTITION_ROWS = 64 };
