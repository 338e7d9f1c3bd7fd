#include "kernels/row_operations.h"

#include <math.h>

// Not powers of two, so that every product rounds.
static const float SCALE = 0.0123F, WEIGHT = 0.777F;

enum { TAP_GAP = 16 }; // so that the taps' stride is not n

static float *copy_of_x(const row_inputs *in, void *out) {
    return memcpy(out, in->x, in->n * sizeof *in->x);
}

static void measure(const tri_kernels *set, const void *inputs, void *out) {
    const row_inputs *in = inputs;
    *(tri_extent *)out = set->row->measure(in->x, in->gain, in->n);
}

static void normalise(const tri_kernels *set, const void *inputs, void *out) {
    const row_inputs *in = inputs;
    set->row->normalise(in->x, SCALE, in->gain, in->n, out);
}

static void normalise_in_place(const tri_kernels *set, const void *inputs, void *out) {
    const row_inputs *in = inputs;
    set->row->normalise(copy_of_x(in, out), SCALE, in->gain, in->n, out);
}

static void quantise(const tri_kernels *set, const void *inputs, void *out) {
    const row_inputs *in = inputs;
    set->row->quantise(in->x, in->gain, in->factor, in->n, out);
}

static void measure_gated(const tri_kernels *set, const void *inputs, void *out) {
    const row_inputs *in = inputs;
    *(tri_wide_extent *)out = set->row->measure_gated(in->gate, in->up, in->gain, in->n);
}

static void quantise_gated(const tri_kernels *set, const void *inputs, void *out) {
    const row_inputs *in = inputs;
    set->row->quantise_gated(in->gate, in->up, in->gain, in->wide_factor, in->n, out);
}

static void scale(const tri_kernels *set, const void *inputs, void *out) {
    const row_inputs *in = inputs;
    set->row->scale(in->up, SCALE, in->n, out);
}

static void add_scaled(const tri_kernels *set, const void *inputs, void *out) {
    const row_inputs *in = inputs;
    set->row->add_scaled(in->up, SCALE, in->n, copy_of_x(in, out));
}

static void relu2_gate(const tri_kernels *set, const void *inputs, void *out) {
    const row_inputs *in = inputs;
    set->row->relu2_gate(copy_of_x(in, out), in->y, in->n, out);
}

static void silu_gate(const tri_kernels *set, const void *inputs, void *out) {
    const row_inputs *in = inputs;
    set->row->silu_gate(copy_of_x(in, out), in->y, in->n, out);
}

static void sigmoid_gate(const tri_kernels *set, const void *inputs, void *out) {
    const row_inputs *in = inputs;
    set->row->sigmoid_gate(copy_of_x(in, out), in->y, in->n, out);
}

// The gain stands in for the signs.
static void hadamard(const tri_kernels *set, const void *inputs, void *out) {
    const row_inputs *in = inputs;
    set->row->hadamard(copy_of_x(in, out), in->gain, in->block, in->n);
}

// In `out`: the codes, the second codes, then the scales. They are all zero after a refusal.
static void quantise_into(const tri_kernels *set, const row_inputs *in, bool low, int8_t *out) {
    if (!set->row->quantise_groups(in->x, in->group, in->n, out, low ? out + in->n : NULL,
                                   (float *)(out + 2 * in->n)))
        memset(out, 0, in->n * sizeof(float));
}

static void quantise_groups(const tri_kernels *set, const void *inputs, void *out) {
    quantise_into(set, inputs, false, out);
}

static void quantise_groups_twice(const tri_kernels *set, const void *inputs, void *out) {
    quantise_into(set, inputs, true, out);
}

static void convolve(const tri_kernels *set, const void *inputs, void *out) {
    const row_inputs *in = inputs;
    const float *rows[] = {in->x, in->y, in->y, in->x, in->y, in->x, in->x, in->y};
    set->row->convolve(rows, in->taps, in->n + TAP_GAP, in->tap_count, in->n, out);
}

// The pairs end where the buffers do.
static void rotate(const tri_kernels *set, const void *inputs, void *out) {
    const row_inputs *in = inputs;
    const size_t half = in->n / 2;
    set->row->rotate(copy_of_x(in, out) + in->n % 2, in->y + in->n - half, in->x + in->n - half,
                     half);
}

static void blend(const tri_kernels *set, const void *inputs, void *out) {
    const row_inputs *in = inputs;
    set->row->blend(copy_of_x(in, out), WEIGHT, in->y, SCALE, in->n);
}

static void narrow(const tri_kernels *set, const void *inputs, void *out) {
    const row_inputs *in = inputs;
    set->row->narrow(in->x, in->n, out);
}

#define OPERATION(run, type, count) \
    { #run, run, count, type, false }
#define ON_BLOCKS(run, type) \
    { #run, run, 0, type, true }

static const row_operation OPERATIONS[] = {
    OPERATION(measure, FLOAT32, 2),
    OPERATION(normalise, FLOAT32, 0),
    OPERATION(normalise_in_place, FLOAT32, 0),
    OPERATION(quantise, INT8, 0),
    OPERATION(measure_gated, FLOAT64, 2),
    OPERATION(quantise_gated, INT8, 0),
    OPERATION(scale, FLOAT32, 0),
    OPERATION(add_scaled, FLOAT32, 0),
    OPERATION(relu2_gate, FLOAT32, 0),
    OPERATION(silu_gate, FLOAT32, 0),
    OPERATION(sigmoid_gate, FLOAT32, 0),
    ON_BLOCKS(hadamard, FLOAT32),
    ON_BLOCKS(quantise_groups, INT32),
    ON_BLOCKS(quantise_groups_twice, INT32),
    OPERATION(convolve, FLOAT32, 0),
    OPERATION(rotate, FLOAT32, 0),
    OPERATION(blend, FLOAT32, 0),
    OPERATION(narrow, FLOAT16, 0),
};

// `normalise` and `quantise_groups` are listed twice.
_Static_assert(TRI_COUNT(OPERATIONS) - 2 == sizeof(tri_row_kernels) / sizeof(void (*)(void)),
               "a row kernel has no entry here");
_Static_assert(sizeof(tri_kernels) == (9 + 4 * TRI_TERNARY_CHOICES) * sizeof(void *),
               "a new kind of kernel needs its checks");

const row_operation *row_operation_at(size_t index) {
    return index < TRI_COUNT(OPERATIONS) ? &OPERATIONS[index] : NULL;
}

static float *guarded_floats(size_t n, float limit) {
    float *values = guarded(n, sizeof *values);
    draw_floats(values, TRI_F32, n, limit);
    return values;
}

static int32_t *guarded_sums(size_t n, int32_t limit) {
    int32_t *sums = guarded(n, sizeof *sums);
    draw_sums(sums, n, limit);
    return sums;
}

void draw_taps(row_inputs *in, size_t count) {
    in->tap_count = count;
    in->taps = guarded_floats(count * (in->n + TAP_GAP) - TAP_GAP, 2);
}

row_inputs draw_row_inputs(size_t n, float limit, int32_t sum_limit, bool with_gain) {
    row_inputs in = {.n = n};
    in.x = guarded_floats(n, limit);
    in.y = guarded_floats(n, limit);
    in.gain = with_gain ? guarded_floats(n, 4) : NULL;
    in.gate = guarded_sums(n, sum_limit);
    in.up = guarded_sums(n, sum_limit);
    in.block = n & -n;
    in.group = tri_min(in.block, TRI_MAX_GROUP);
    draw_taps(&in, 4);
    const tri_row_kernels *scalar = set_at(0)->row;
    in.factor = 127 / fmaxf(scalar->measure(in.x, in.gain, n).peak, 1e-30F);
    in.wide_factor = 127 / fmax(scalar->measure_gated(in.gate, in.up, in.gain, n).peak, 1e-30);
    return in;
}
