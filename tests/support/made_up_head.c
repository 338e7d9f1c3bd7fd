#include "support/made_up_head.h"

#include <math.h>
#include <stdlib.h>

#include "base/memory.h"
#include "base/random.h"
#include "support/check.h"

enum { DISTINCT_ROWS = 40 };

// Close enough: the sum of four uniform numbers, with variance 1.
static float gaussian(uint64_t *random) {
    const uint64_t bits = tri_random_next(random);
    const uint64_t sum =
        (bits & 0xFFFF) + (bits >> 16 & 0xFFFF) + (bits >> 32 & 0xFFFF) + (bits >> 48);
    return ((float)sum - 131070) / 37837;
}

static float with_outliers(float weight, size_t row, size_t col) {
    if (col == 1) return 0.25F;
    if (col == 2) return weight + 50;
    if (row % 97 == 5) return weight * 40;
    if (row % 97 == 6) return weight * 1e-6F;
    if (row % 97 == 7) return 0;
    return (row * 31 + col) % 4099 == 0 ? weight * 300 : weight;
}

static void store(void *values, tri_float_type type, size_t index, float value) {
    if (type == TRI_F32)
        ((float *)values)[index] = value;
    else
        ((uint16_t *)values)[index] =
            type == TRI_BF16 ? tri_bf16_narrow(value) : tri_f16_narrow(value);
}

tri_dense make_up_head(head_kind kind, tri_float_type type, size_t rows, size_t cols) {
    void *values = tri_alloc(rows * cols, tri_float_size(type));
    assert_non_null(values);
    for (size_t row = 0; row < rows; row++) {
        uint64_t random = tri_mix64(1 + (kind == HEAD_NEAR_TIES ? row % DISTINCT_ROWS : row));
        for (size_t col = 0; col < cols; col++) {
            float weight = gaussian(&random) * 3 / sqrtf((float)cols);
            if (kind == HEAD_OUTLIERS) weight = with_outliers(weight, row, col);
            if (kind == HEAD_NEAR_TIES && row % 3 != 0 && col == row % cols)
                weight *= type == TRI_F32 ? 1 + 0x1p-18F : 1 + 0x1p-7F;
            store(values, type, row * cols + col, weight);
        }
    }
    return (tri_dense){values, type, rows, cols};
}

void free_head(tri_dense head) {
    free((void *)head.values);
}

void make_up_state(state_kind kind, uint64_t *random, size_t cols, float *state) {
    const bool sparse = kind == STATE_ONE_HOT || kind == STATE_ZERO;
    const float size = kind == STATE_SUBNORMAL ? 0x1p-140F : kind == STATE_OUTLIERS ? 0.25F : 1;
    for (size_t col = 0; col < cols; col++) state[col] = sparse ? 0 : gaussian(random) * size;
    const size_t spikes = kind == STATE_OUTLIERS ? 3 : kind == STATE_ONE_HOT;
    for (size_t i = 0; i < spikes; i++)
        state[(tri_random_next(random) >> 32) * cols >> 32] = gaussian(random) * 80;
}
