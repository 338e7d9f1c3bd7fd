// The speed that decoding cannot pass: the same threads, or the same GPU, reading the same weights
// with nothing to compute.
#pragma once

#include "cli/bench/result.h"

// Adds the sample of one pass.
tritium_status bench_roofline(const tritium_engine *engine, bench_result *result,
                              tritium_error *error);
