#include "backend/cpu/partition.h"

enum { SMALLEST_PIECE_BYTES = 24 << 10, LONGEST_TAPER = 7, BLOCKS_PER_THREAD = 4 };

// A thread starts on half of its share, since long pieces keep the memory streams going. The small
// ones come last, where the pool lets other threads take them, so that all finish together.
static void plan_tapered(tri_partition *p, size_t cols, size_t threads) {
    p->row_parts = threads;
    const size_t share_bytes = p->rows * tri_row_beats(cols) * TRI_BEAT_BYTES / threads;
    while (p->taper < LONGEST_TAPER && share_bytes >> p->taper >= SMALLEST_PIECE_BYTES) p->taper++;
}

// Equal blocks, as tall as the kernel likes them, and as many for each thread.
static void plan_blocks(tri_partition *p, const tri_ternary_kernel *kernel, size_t threads) {
    p->token_tile = kernel->block.tokens;
    const size_t token_tiles = tri_max(p->tokens / p->token_tile, 1);
    const size_t wanted = threads > 1 ? BLOCKS_PER_THREAD * threads : 1;
    p->row_parts =
        tri_max(tri_ceil_div(p->rows, kernel->block.rows), tri_ceil_div(threads, token_tiles));
    p->token_parts = tri_min(tri_ceil_div(wanted, p->row_parts), token_tiles);
    while (tri_partition_count(p) % threads != 0) {
        if (p->token_parts < token_tiles)
            p->token_parts++;
        else
            p->row_parts++;
    }
}

tri_partition tri_partition_plan(const tri_ternary_kernel *kernel, size_t rows, size_t cols,
                                 size_t tokens, size_t threads) {
    tri_partition p = {.rows = rows,
                       .row_tile = kernel->row_tile,
                       .tokens = tokens,
                       .token_tile = 1,
                       .token_parts = 1,
                       .taper = 1};
    if (kernel->block.rows)
        plan_blocks(&p, kernel, threads);
    else
        plan_tapered(&p, cols, threads);
    return p;
}

size_t tri_partition_count(const tri_partition *partition) {
    return partition->row_parts * partition->taper * partition->token_parts;
}

static tri_interval even_part(size_t total, size_t parts, size_t index) {
    return (tri_interval){total * index / parts, total * (index + 1) / parts};
}

static tri_interval tapered_part(tri_interval whole, size_t parts, size_t index) {
    const size_t size = whole.end - whole.first;
    const size_t left_after = index + 1 < parts ? size >> (index + 1) : 0;
    return (tri_interval){whole.end - (size >> index), whole.end - left_after};
}

static tri_interval from_tiles(tri_interval tiles, size_t tile, size_t total) {
    return (tri_interval){tri_min(tiles.first * tile, total), tri_min(tiles.end * tile, total)};
}

tri_piece tri_partition_piece(const tri_partition *partition, size_t index) {
    const tri_partition p = *partition;
    const size_t row_index = index / p.token_parts;
    const tri_interval part =
        even_part(tri_ceil_div(p.rows, p.row_tile), p.row_parts, row_index / p.taper);
    const tri_interval rows = tapered_part(part, p.taper, row_index % p.taper);
    const tri_interval tokens =
        even_part(tri_ceil_div(p.tokens, p.token_tile), p.token_parts, index % p.token_parts);
    return (tri_piece){from_tiles(rows, p.row_tile, p.rows),
                       from_tiles(tokens, p.token_tile, p.tokens)};
}
