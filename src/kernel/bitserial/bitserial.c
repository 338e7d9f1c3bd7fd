// The ternary product by counting bits. It is here as a third, independent formulation, and is
// only a little faster than scalar's; the rest of the set is scalar's.
//
// A code is the sum of its bits' place values, the top one being -128. So the codes are cut into
// eight bit planes, and a plane adds its place value times (its ones under `pos` - its ones under
// `neg`).
#include "kernel/scalar/scalar.h"

enum { PLANES = 8 };

// The 64 codes that one beat meets: bit k of planes[p] is bit p of code k.
typedef struct code_planes {
    uint64_t planes[PLANES];
} code_planes;

static void arrange(const tri_arrange_task *task) {
    for (size_t first = 0; first < task->cols; first += TRI_BEAT_COLS) {
        code_planes cut = {0};
        for (size_t k = 0; k < TRI_BEAT_COLS; k++)
            for (size_t p = 0; p < PLANES; p++)
                cut.planes[p] |= (uint64_t)((uint8_t)task->codes[first + k] >> p & 1) << k;
        memcpy(task->arranged + first, &cut, sizeof cut);
    }
    tri_append_code_scales(task);
}

// The ones under `neg` are all of `neg` less its zeros, so one popcount serves a plane. The place
// values add up to -1, which leaves `neg` counted once.
static int32_t beat_sum(tri_beat beat, const int8_t *arranged) {
    code_planes cut;
    memcpy(&cut, arranged, sizeof cut);
    int32_t sum = __builtin_popcountll(beat.neg);
    for (size_t p = 0; p < PLANES; p++) {
        const int32_t worth = p == PLANES - 1 ? INT8_MIN : 1 << p;
        sum +=
            worth * __builtin_popcountll((beat.pos & cut.planes[p]) | (beat.neg & ~cut.planes[p]));
    }
    return sum;
}

static int32_t row_sum(const tri_beat *row, size_t beats, const int8_t *arranged) {
    int32_t sum = 0;
    for (size_t b = 0; b < beats; b++) sum += beat_sum(row[b], arranged + b * TRI_BEAT_COLS);
    return sum;
}

static void multiply(const tri_ternary_task *task) {
    tri_multiply_by_rows(task, row_sum);
}

static const tri_ternary_kernel ternary = {arrange, multiply, .row_tile = 1, .token_tile = 1};
static const tri_ternary_kernel grouped = {arrange, multiply, .row_tile = TRI_SCALE_ROWS,
                                           .token_tile = 1};

const tri_kernels tri_bitserial_kernels = {
    .name = "bitserial",
    .ternary = {{1, &ternary}},
    .grouped = {{1, &grouped}},
    .screen = tri_scalar_screen,
    .dense = tri_scalar_dense,
    .attend = tri_scalar_attend,
    .delta = tri_scalar_delta,
    .row = &tri_scalar_row,
    .stream = tri_scalar_stream,
};
