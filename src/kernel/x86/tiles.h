// Intel AMX's tile registers, as two by two tiles of sums: up to 32 tokens by 32 rows of weights.
#pragma once

#include "kernel/x86/bytes512.h"

enum { TILE_ROWS = 16, BLOCK_SIDE = 2 * TILE_ROWS };

// A tile in memory. In codes and sums a line is a token's. In weights it holds four columns for
// each of 16 rows.
typedef struct tile {
    bytes lines[TILE_ROWS];
} tile;

typedef struct tile_block {
    tile tiles[2][2]; // [token / 16][row / 16]
} tile_block;

// The registers. GCC pastes these into the instruction, so they cannot be an enum.
#define SUMS_00 0
#define SUMS_01 1
#define SUMS_10 2
#define SUMS_11 3
#define CODES_0 4
#define CODES_1 5
#define WEIGHTS_0 6
#define WEIGHTS_1 7

// GCC 12's intrinsics for these do not assemble for Windows, and its loads claim to read no memory.
// The tests' model of the instructions brings its own.
#ifndef LOAD_TILE
#define MOVE_TILE(instruction, number, memory) \
    __asm__ volatile(instruction "" : : "i"(number), "r"(memory), "r"(sizeof(bytes)) : "memory")
#define LOAD_TILE(number, memory) MOVE_TILE("tileloadd (%1,%2,1), %%tmm%c0", number, memory)
#define STREAM_TILE(number, memory) MOVE_TILE("tileloaddt1 (%1,%2,1), %%tmm%c0", number, memory)
#define STORE_TILE(number, memory) MOVE_TILE("tilestored %%tmm%c0, (%1,%2,1)", number, memory)
#endif

// ---- The configuration ----

typedef struct tile_config {
    _Alignas(TRI_CACHE_LINE) uint8_t palette; // 0 when the tiles are not in use
    uint8_t start_row, reserved[14];
    uint16_t line_bytes[16];
    uint8_t lines[16];
} tile_config;

_Static_assert(sizeof(tile_config) == 64, "the processor's layout");

// GCC 12 believes that a configuration has 8 bytes. Without this on both sides, it may drop or move
// the ordinary accesses to the rest.
TILE void fence(const tile_config *config) {
    __asm__ volatile("" : : "r"(config) : "memory");
}

TILE void load_config(const tile_config *config) {
    fence(config);
    _tile_loadconfig(config);
    fence(config);
}

// An instruction takes a cycle or more for each line, so few tokens get short tiles. Tiles that
// would have none are left out, and any use of them faults.
TILE void configure_tiles(size_t tokens) {
    const uint8_t first = (uint8_t)tri_min(tokens, TILE_ROWS);
    const uint8_t second = (uint8_t)tri_min(tokens - first, TILE_ROWS);
    tile_config config = {.palette = 1};
    config.lines[SUMS_00] = config.lines[SUMS_01] = config.lines[CODES_0] = first;
    config.lines[SUMS_10] = config.lines[SUMS_11] = config.lines[CODES_1] = second;
    config.lines[WEIGHTS_0] = config.lines[WEIGHTS_1] = TILE_ROWS;
    for (size_t i = 0; i < TRI_COUNT(config.lines); i++)
        config.line_bytes[i] = config.lines[i] ? sizeof(bytes) : 0;
    load_config(&config);
}

// The calling thread may be a program's that configured the tiles once for its own work. Their
// contents are ours to change, as in any call.
TILE void save_config(tile_config *saved) {
    fence(saved);
    _tile_storeconfig(saved);
    fence(saved);
}

// Released tiles add nothing to a context switch, and let an idle core sleep deeply.
TILE void restore_config(const tile_config *saved) {
    if (saved->palette)
        load_config(saved);
    else
        _tile_release();
}

// ---- The sums. `both` says that there is a second tile of tokens. ----

TILE void zero_sums(bool both) {
    _tile_zero(SUMS_00);
    _tile_zero(SUMS_01);
    if (!both) return;
    _tile_zero(SUMS_10);
    _tile_zero(SUMS_11);
}

TILE void load_sums(const tile_block *sums, bool both) {
    LOAD_TILE(SUMS_00, &sums->tiles[0][0]);
    LOAD_TILE(SUMS_01, &sums->tiles[0][1]);
    if (!both) return;
    LOAD_TILE(SUMS_10, &sums->tiles[1][0]);
    LOAD_TILE(SUMS_11, &sums->tiles[1][1]);
}

TILE void store_sums(tile_block *sums, bool both) {
    STORE_TILE(SUMS_00, &sums->tiles[0][0]);
    STORE_TILE(SUMS_01, &sums->tiles[0][1]);
    if (!both) return;
    STORE_TILE(SUMS_10, &sums->tiles[1][0]);
    STORE_TILE(SUMS_11, &sums->tiles[1][1]);
}

// Adds one beat's products. The codes stream past, and leave the first-level cache to the weights.
TILE void add_products(const tile weights[2], const tile *codes, size_t code_stride, bool both) {
    STREAM_TILE(CODES_0, codes);
    LOAD_TILE(WEIGHTS_0, &weights[0]);
    _tile_dpbssd(SUMS_00, CODES_0, WEIGHTS_0);
    LOAD_TILE(WEIGHTS_1, &weights[1]);
    _tile_dpbssd(SUMS_01, CODES_0, WEIGHTS_1);
    if (!both) return;
    STREAM_TILE(CODES_1, (const int8_t *)codes + code_stride);
    _tile_dpbssd(SUMS_10, CODES_1, WEIGHTS_0);
    _tile_dpbssd(SUMS_11, CODES_1, WEIGHTS_1);
}
