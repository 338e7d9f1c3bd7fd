#include "format/w2a8.h"

#include <string.h>

#include "base/error.h"

enum { WORDS_IN_BEAT = TRI_BEAT_COLS / TRI_W2A8_WORD_COLS };

static const uint32_t BYTE_LOW_BITS = 0x01010101;
static const uint32_t FIELD_LOW_BITS = 0x55555555;

// Moves each of the low 16 bits of a plane to the low bit of its column's field.
static uint32_t plane_to_fields(uint64_t plane) {
    uint32_t fields = 0;
    for (unsigned i = 0; i < 4; i++)
        fields |= ((uint32_t)(plane >> 4 * i & 15) * 0x00204081 & BYTE_LOW_BITS) << 2 * i;
    return fields;
}

static uint64_t fields_to_plane(uint32_t fields) {
    uint32_t plane = 0;
    for (unsigned i = 0; i < 4; i++)
        plane |= (fields >> 2 * i & BYTE_LOW_BITS) * 0x10204080 >> 28 << 4 * i;
    return plane;
}

tritium_status tri_w2a8_check_shape(const char *name, size_t rows, size_t cols,
                                    tritium_error *error) {
    if (rows > 0 && cols > 0 && rows % TRI_W2A8_TILE_ROWS == 0 && cols % TRI_W2A8_TILE_COLS == 0)
        return TRITIUM_OK;
    return TRI_FAIL(error, TRITIUM_UNSUPPORTED,
                    "tensor %s is %zux%zu, and W2A8 tiles need rows in multiples of %d and columns "
                    "in multiples of %d; a .trit file holds any shape",
                    name, rows, cols, TRI_W2A8_TILE_ROWS, TRI_W2A8_TILE_COLS);
}

void tri_w2a8_pack_row(const tri_beat *beats, size_t row, size_t cols, uint8_t *tiles) {
    for (size_t word = 0; word < cols / TRI_W2A8_WORD_COLS; word++) {
        const tri_beat *beat = &beats[word / WORDS_IN_BEAT];
        const size_t shift = word % WORDS_IN_BEAT * TRI_W2A8_WORD_COLS;
        const uint32_t codes = 2 * FIELD_LOW_BITS + plane_to_fields(beat->pos >> shift) -
                               plane_to_fields(beat->neg >> shift);
        memcpy(tiles + sizeof codes * TRI_W2A8_WORD(row, word, cols), &codes, sizeof codes);
    }
}

tritium_status tri_w2a8_unpack_row(const uint8_t *tiles, size_t row, size_t cols, tri_beat *beats,
                                   tritium_error *error) {
    memset(beats, 0, tri_row_beats(cols) * sizeof *beats);
    for (size_t word = 0; word < cols / TRI_W2A8_WORD_COLS; word++) {
        uint32_t codes;
        memcpy(&codes, tiles + sizeof codes * TRI_W2A8_WORD(row, word, cols), sizeof codes);
        const uint32_t low = codes & FIELD_LOW_BITS;
        const uint32_t high = codes >> 1 & FIELD_LOW_BITS;
        if ((low | high) != FIELD_LOW_BITS)
            return TRI_FAIL(
                error, TRITIUM_BAD_FILE,
                "row %zu, column %zu holds code 0, which means -2 and is not ternary", row,
                word * TRI_W2A8_WORD_COLS + (size_t)__builtin_ctzll(~fields_to_plane(low | high)));

        tri_beat *beat = &beats[word / WORDS_IN_BEAT];
        const size_t shift = word % WORDS_IN_BEAT * TRI_W2A8_WORD_COLS;
        beat->pos |= fields_to_plane(low & high) << shift;
        beat->neg |= fields_to_plane(low & ~high) << shift;
    }
    return TRITIUM_OK;
}
