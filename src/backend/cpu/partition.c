#include "backend/cpu/partition.h"

enum {
    SMALLEST_PIECE_BYTES = 24 << 10,
    BLOCKS_PER_THREAD = 4,
    LINE_ROWS = TRI_CACHE_LINE / sizeof(float) // whose results two threads should not share
};

static tri_interval even_part(size_t total, size_t parts, size_t index) {
    return (tri_interval){total * index / parts, total * (index + 1) / parts};
}

static tri_interval from_tiles(tri_interval tiles, size_t tile, size_t total) {
    return (tri_interval){tri_min(tiles.first * tile, total), tri_min(tiles.end * tile, total)};
}

static tri_interval slab_of(const tri_partition *p, size_t team) {
    const size_t tiles = tri_ceil_div(p->rows, TRI_PARTITION_ROWS);
    return from_tiles(even_part(tiles, p->teams, team), TRI_PARTITION_ROWS, p->rows);
}

// Equal blocks, as tall as the kernel likes them, and as many for each thread.
static void plan_blocks(tri_partition *p, const tri_ternary_kernel *kernel, size_t slab_rows,
                        size_t threads) {
    p->token_tile = kernel->block.tokens;
    const size_t token_tiles = tri_max(p->tokens / p->token_tile, 1);
    const size_t wanted = threads == 1 ? 1 : BLOCKS_PER_THREAD * threads;
    p->row_parts =
        tri_max(tri_ceil_div(slab_rows, kernel->block.rows), tri_ceil_div(threads, token_tiles));
    p->token_parts = tri_min(tri_ceil_div(wanted, p->row_parts), token_tiles);
    while (p->row_parts * p->token_parts % threads != 0) {
        if (p->token_parts < token_tiles)
            p->token_parts++;
        else
            p->row_parts++;
    }
}

tri_partition tri_partition_plan(const tri_ternary_kernel *kernel, size_t rows, size_t cols,
                                 size_t tokens, size_t threads, size_t teams) {
    tri_partition p = {.rows = rows,
                       .row_tile = tri_max(kernel->row_tile, LINE_ROWS),
                       .teams = teams,
                       .tokens = tokens,
                       .token_tile = 1,
                       .token_parts = 1,
                       .in_blocks = kernel->block.rows > 0,
                       .grain = 1};
    const size_t slab_rows =
        tri_ceil_div(tri_ceil_div(rows, TRI_PARTITION_ROWS), teams) * TRI_PARTITION_ROWS;
    if (p.in_blocks) {
        plan_blocks(&p, kernel, slab_rows, threads / teams);
    } else {
        p.row_parts = tri_ceil_div(slab_rows, p.row_tile);
        p.grain = tri_ceil_div(SMALLEST_PIECE_BYTES,
                               p.row_tile * tri_row_beats(cols) * TRI_BEAT_BYTES * tokens);
    }
    return p;
}

size_t tri_partition_count(const tri_partition *partition) {
    return partition->teams * partition->row_parts * partition->token_parts;
}

tri_piece tri_partition_take(const tri_partition *p, size_t *first, size_t end) {
    const size_t item = *first, slab_items = p->row_parts * p->token_parts;
    const size_t team = item / slab_items, part = item % slab_items / p->token_parts;
    const tri_interval slab = slab_of(p, team);
    const size_t slab_rows = slab.end - slab.first;

    *first = p->in_blocks ? item + 1 : tri_min(end, (team + 1) * slab_items);
    const tri_interval tiles =
        p->in_blocks ? even_part(tri_ceil_div(slab_rows, p->row_tile), p->row_parts, part)
                     : (tri_interval){part, part + (*first - item)};
    const tri_interval rows = from_tiles(tiles, p->row_tile, slab_rows);
    const tri_interval tokens =
        even_part(tri_ceil_div(p->tokens, p->token_tile), p->token_parts, item % p->token_parts);
    return (tri_piece){{slab.first + rows.first, slab.first + rows.end},
                       from_tiles(tokens, p->token_tile, p->tokens)};
}
