// What the reader requires of a file, and the writer therefore checks. See docs/format.md.
#pragma once

#include "format/trit.h"

// The header's checksum covers what follows it, up to the payload.
enum { TRI_CHECKSUM_OFFSET = 12, TRI_CHECKSUM_END = 20 };

// A record's name, type, shape, scale and size agree with each other.
tritium_status tri_record_check(const tri_tensor *tensor, tritium_error *error);

// Rules P1 (no weight is both +1 and -1) and P2 (no bit past the last column). `first_row` is the
// number that the error gives the first row of `matrix`.
tritium_status tri_beats_check(const tri_ternary *matrix, size_t first_row, tritium_error *error);

// Rule P3: every group scale is finite.
tritium_status tri_scales_check(const tri_ternary *matrix, tritium_error *error);

// Returns `status`. To a failure's message it adds the file's name, and what to do about it.
tritium_status tri_trit_explain(const tri_trit *file, tritium_status status, tritium_error *error);
