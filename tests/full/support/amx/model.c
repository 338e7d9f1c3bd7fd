#include "model.h"

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { TILES = 8, MAX_ROWS = 16, MAX_ROW_BYTES = 64, CONFIG_BYTES = 64 };

// Where a configuration keeps its fields.
enum { PALETTE = 0, START_ROW = 1, ROW_BYTES = 16, ROWS = 48 };

// Each thread has its own, and starts without a configuration.
static _Thread_local struct {
    uint8_t config[CONFIG_BYTES];
    int8_t data[TILES][MAX_ROWS][MAX_ROW_BYTES];
} state;

_Atomic int model_answer, model_requests;
static _Atomic bool permitted;

int __wrap_tri_system_request_amx(void) {
    model_requests++;
    if (model_answer == 0) permitted = true;
    return model_answer;
}

static void require(bool condition, const char *otherwise) {
    if (condition) return;
    fprintf(stderr, "AMX fault: %s\n", otherwise);
    abort();
}

typedef struct shape {
    size_t rows, bytes;
} shape;

static shape configured_shape(int tile) {
    const uint8_t *bytes = state.config + ROW_BYTES + 2 * tile;
    return (shape){state.config[ROWS + tile], (size_t)(bytes[0] | bytes[1] << 8)};
}

static shape shape_for_use(int tile) {
    require(state.config[PALETTE] != 0, "the tiles are not configured");
    require(tile >= 0 && tile < TILES && configured_shape(tile).rows > 0, "no such tile");
    require(permitted, "the process has not asked for the tiles");
    require(configured_shape(tile).bytes % 4 == 0, "a row is not whole words");
    return configured_shape(tile);
}

void model_release(void) {
    memset(&state, 0, sizeof state);
}

// Stricter than the processor in one thing: `start_row` is for resuming, and must be 0 here.
void model_load_config(const void *config) {
    model_release();
    if (*(const uint8_t *)config == 0) return;
    memcpy(state.config, config, CONFIG_BYTES);
    require(state.config[PALETTE] == 1, "no such palette");
    for (size_t i = START_ROW; i < CONFIG_BYTES; i++) {
        const bool field =
            (i >= ROW_BYTES && i < ROW_BYTES + 2 * TILES) || (i >= ROWS && i < ROWS + TILES);
        require(field || state.config[i] == 0, "a reserved byte is set");
    }
    for (int tile = 0; tile < TILES; tile++) {
        const shape s = configured_shape(tile);
        require(s.rows <= MAX_ROWS && s.bytes <= MAX_ROW_BYTES, "a tile is too large");
        require((s.rows == 0) == (s.bytes == 0), "a tile has only rows or only columns");
    }
}

void model_store_config(void *config) {
    memcpy(config, state.config, CONFIG_BYTES);
}

void model_zero(int tile) {
    shape_for_use(tile);
    memset(state.data[tile], 0, sizeof state.data[tile]);
}

void model_load(int tile, const void *base, size_t stride) {
    const shape s = shape_for_use(tile);
    memset(state.data[tile], 0, sizeof state.data[tile]);
    for (size_t row = 0; row < s.rows; row++)
        memcpy(state.data[tile][row], (const char *)base + row * stride, s.bytes);
}

void model_store(int tile, void *base, size_t stride) {
    const shape s = shape_for_use(tile);
    for (size_t row = 0; row < s.rows; row++)
        memcpy((char *)base + row * stride, state.data[tile][row], s.bytes);
}

// TDPBSSD. What lies outside a tile's shape is zero, so whole rows may be multiplied.
void model_multiply(int sums, int left, int right) {
    require(sums != left && sums != right && left != right, "a product names a tile twice");
    const shape c = shape_for_use(sums), a = shape_for_use(left), b = shape_for_use(right);
    require(c.rows == a.rows && c.bytes == b.bytes && a.bytes / 4 == b.rows,
            "the shapes of a product do not agree");
    int16_t columns[MAX_ROW_BYTES / 4][MAX_ROW_BYTES];
    for (size_t n = 0; n < MAX_ROW_BYTES / 4; n++)
        for (size_t k = 0; k < MAX_ROW_BYTES; k++)
            columns[n][k] = state.data[right][k / 4][4 * n + k % 4];
    for (size_t m = 0; m < c.rows; m++) {
        uint32_t words[MAX_ROW_BYTES / 4];
        memcpy(words, state.data[sums][m], sizeof words);
        for (size_t n = 0; n < MAX_ROW_BYTES / 4; n++) {
            int32_t sum = 0;
            for (size_t k = 0; k < MAX_ROW_BYTES; k++)
                sum += state.data[left][m][k] * columns[n][k];
            words[n] += (uint32_t)sum;
        }
        memcpy(state.data[sums][m], words, sizeof words);
    }
}
