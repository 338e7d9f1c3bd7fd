// Seeded random models of a known shape, for timing and tests.
#pragma once

#include "tritium.h"

// "2b4t", then the others; NULL past the last.
const char *tri_synth_shape_name(size_t index);

// Writes the model as tritium_convert would. The same seed gives the same bytes on any machine.
tritium_status tri_synth(const char *shape_name, uint64_t seed, const char *destination,
                         const tritium_convert_options *options, tritium_error *error);
