// A warm start: from a model in the page cache to the first token of a short prompt.
#pragma once

#include "cli/bench/result.h"

// Reads the whole file, without mapping it.
tritium_status bench_warm_page_cache(const char *path, tritium_error *error);

// Opens the model afresh, and adds one sample.
tritium_status bench_time_start(const cli_engine_flags *flags, const bench_plan *plan,
                                bench_result *result, tritium_error *error);
