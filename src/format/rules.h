// What the reader requires of a file, and the writer therefore establishes.
#pragma once

#include "format/trit.h"

// The header's checksum covers what follows it, up to the payload.
enum { TRI_CHECKSUM_OFFSET = 12, TRI_CHECKSUM_END = 20 };

// A record's name, type, shape, scale and size agree with each other.
tritium_status tri_record_check(const tri_tensor *tensor, tritium_error *error);

// P1 and P2. `first_row` is the number that the error gives the first row of `matrix`.
tritium_status tri_beats_check(const tri_ternary *matrix, size_t first_row, tritium_error *error);

// P3.
tritium_status tri_scales_check(const tri_ternary *matrix, tritium_error *error);

// Passes `status` on. To a failure it adds the file's name and the way out.
tritium_status tri_trit_blame(const tri_trit *file, tritium_status status, tritium_error *error);
