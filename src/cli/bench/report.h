// A benchmark's findings, for people and for programs.
#pragma once

#include "cli/bench/result.h"

void bench_print_table(const bench_report *report);
json_t *bench_report_json(const bench_report *report);
