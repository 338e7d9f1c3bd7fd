// Seeded inputs: the same on every run and machine.
#include "base/random.h"
#include "kernels/harness.h"

uint64_t draw_bits(void) {
    static uint64_t state = 158;
    return tri_random_next(&state);
}

size_t draw_between(size_t lowest, size_t highest) {
    return lowest + draw_bits() % tri_max(highest - lowest + 1, 1);
}

void draw_bytes(void *out, size_t size) {
    for (size_t i = 0; i < size; i += sizeof(uint64_t)) {
        const uint64_t bits = draw_bits();
        memcpy((char *)out + i, &bits, tri_min(sizeof bits, size - i));
    }
}

// One row in eight is all zero.
void draw_beats(tri_beat *beats, size_t rows, size_t cols) {
    for (size_t row = 0; row < rows; row++) {
        const bool empty = draw_bits() % 8 == 0;
        for (size_t col = 0; col < cols; col += TRI_BEAT_COLS) {
            const size_t padding = TRI_BEAT_COLS - tri_min(TRI_BEAT_COLS, cols - col);
            const uint64_t used = empty ? 0 : draw_bits() >> padding, sign = draw_bits();
            *beats++ = (tri_beat){.pos = used & sign, .neg = used & ~sign};
        }
    }
}

void draw_sums(int32_t *out, size_t count, int32_t limit) {
    for (size_t i = 0; i < count; i++) out[i] = (int32_t)draw_between(0, 2 * (size_t)limit) - limit;
}

void draw_floats(void *out, tri_float_type type, size_t count, float limit) {
    for (size_t i = 0; i < count; i++) {
        const uint64_t bits = draw_bits();
        const float unit = (float)(int32_t)(bits >> 32) * 0x1p-31F;
        const float value = unit * limit / (float)(1 << bits % 8);
        if (type == TRI_F32)
            ((float *)out)[i] = value;
        else
            ((uint16_t *)out)[i] = type == TRI_F16 ? tri_f16_narrow(value) : tri_bf16_narrow(value);
    }
}

// The last row of the matrix is among them, since it lies against the guard page.
const uint32_t *draw_rows(size_t count, size_t limit) {
    uint32_t *rows = guarded(count, sizeof *rows);
    for (size_t i = 0; i < count; i++) rows[i] = (uint32_t)draw_between(0, limit - 1);
    rows[draw_between(0, count - 1)] = (uint32_t)(limit - 1);
    return rows;
}
