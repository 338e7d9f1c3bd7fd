// The kernel harness: every function of every set in the kernel table, against scalar.
//
// A test is a run of cases. Each names itself, makes its inputs, and hands `check_all_sets` a
// function that runs one set on them.
#pragma once

#include "base/error.h"
#include "kernel/kernel.h"
#include "support/check.h"

// ---- The sets under test (main.c) ----

// Those that this CPU runs and the command line chose, scalar first; NULL past the end.
const tri_kernels *set_at(size_t index);

void count_case(size_t set);

// True for one call in `--thin`, so that a sweep fits an emulator's time. Extremes do not ask.
bool in_sample(void);

// ---- Cases (case.c) ----

// Names the case for the failure report, and takes back the last case's buffers.
void begin_case(const char *format, ...) TRI_PRINTF(1, 2);
void end_of_cases(void);
int report_unfinished_case(void **state);

// `size` bytes of junk that end at a page which cannot be read or written.
void *guarded(size_t count, size_t size);
void allow_reads_past_the_end(void); // before the first buffer

typedef enum element { INT8, INT32, FLOAT16, FLOAT32, FLOAT64 } element;

// Writes `count` elements to `out`, a guarded buffer. Those that it skips keep their junk.
typedef void run_fn(const tri_kernels *set, const void *inputs, void *out);

// Fails unless every set writes the bits that scalar does; any NaN equals any other. Returns them.
const void *check_all_sets(run_fn *run, const void *inputs, element type, size_t count);

// ---- Seeded inputs (draw.c) ----

uint64_t draw_bits(void);
size_t draw_between(size_t lowest, size_t highest);
void draw_bytes(void *out, size_t size);
void draw_beats(tri_beat *beats, size_t rows, size_t cols);
void draw_sums(int32_t *out, size_t count, int32_t limit);

// Of both signs and many exponents, so that any other order of a sum shows; none above `limit`.
void draw_floats(void *out, tri_float_type type, size_t count, float limit);

// `count` rows below `limit`, in no order, in a guarded buffer.
const uint32_t *draw_rows(size_t count, size_t limit);

// ---- The tests, one file for each kind of kernel ----

void ternary_widths_around_every_edge(void **state);
void ternary_every_count_of_rows_and_tokens(void **state);
void ternary_model_sized_and_widest_rows(void **state);
void ternary_tall_matrices(void **state);
void ternary_accumulators_hold_the_extremes(void **state);
void ternary_each_column_counts_once(void **state);
void kernel_lists_are_well_formed(void **state);
void grouped_widths_around_every_edge(void **state);
void grouped_every_count_of_rows_and_tokens(void **state);
void grouped_model_sized_and_widest_rows(void **state);
void grouped_accumulators_hold_the_extremes(void **state);
void grouped_scales_apply_in_order(void **state);
void sparse_listed_rows_of_every_shape(void **state);
void sparse_transposed_of_every_shape(void **state);
void sparse_accumulators_hold_the_extremes(void **state);
void screen_shapes(void **state);
void screen_accumulators_hold_the_extremes(void **state);
void dense_shapes_and_types(void **state);
void dense_widens_every_half_exactly(void **state);
void stream_reads_every_word(void **state);
void attention_counts_and_shapes(void **state);
void attention_with_scores_far_apart(void **state);
void rows_at_every_length_and_magnitude(void **state);
void rows_round_ties_to_even(void **state);
void rows_do_not_hide_an_overflow(void **state);
void gated_product_is_the_i64_rounded_once(void **state);
void rows_convolve_with_every_count_of_taps(void **state);
void rows_hadamard_of_every_block(void **state);
void rows_scale_each_group_alone(void **state);
void rows_pass_on_what_is_not_finite(void **state);
void delta_shapes_in_place_and_not(void **state);
void delta_with_zeros_and_what_is_not_finite(void **state);
void delta_recalls_what_it_stored(void **state);

// Prints a table of speeds, for the measurements whose names contain `filter` (timing.c).
void time_all_sets(const char *filter);
void time_barriers(void); // barrier.c
