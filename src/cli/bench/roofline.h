// The speed that decoding cannot pass: the same threads reading the same mapped weights, with
// nothing to compute.
#pragma once

#include "cli/bench/result.h"

// Adds one sample for each pass.
tritium_status bench_roofline(const tritium_engine *engine, size_t passes, bench_result *result,
                              tritium_error *error);
