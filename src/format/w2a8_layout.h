// Where a weight lies in W2A8 tiles. Only constants and macros, so that GPU code can share them.
#pragma once

enum {
    TRI_W2A8_TILE_ROWS = 16,
    TRI_W2A8_TILE_COLS = 32,
    TRI_W2A8_WORD_COLS = 16, // column c of a 32-bit word is in byte c % 4, at shift 2 * (c / 4)
};

// The index, among a matrix's 32-bit words, of word `word` of a row. A tile is four runs of eight
// rows: upper left, upper right, lower left, lower right.
#define TRI_W2A8_WORD(row, word, cols) \
    ((row) / 16 * (cols) + (word) / 2 * 32 + (row) % 16 / 8 * 16 + (word) % 2 * 8 + (row) % 8)
