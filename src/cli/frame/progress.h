// Progress on standard error: a bar on a terminal, and an occasional line in a log.
//
// Between begin and end, Ctrl-C cancels the work through the callback instead of ending the process
// at once, so that temporary files are removed. The process then ends in cli_progress_end.
#pragma once

#include "tritium.h"

typedef struct cli_progress {
    const char *unit; // NULL for bytes
    char stage[96];
    double started, shown;
    uint64_t first; // what was already done when the stage began
    bool bar_is_up;
} cli_progress;

void cli_progress_begin(cli_progress *progress, const char *unit);
void cli_progress_end(cli_progress *progress);

// Makes room for other text. The next report brings the bar back.
void cli_progress_erase(cli_progress *progress);

// The library's callbacks; `context` is the cli_progress.
tritium_progress_fn cli_progress_report;
void cli_progress_notice(void *context, const char *message);

// cli_progress_report for the program's own loops: TRITIUM_CANCELLED after Ctrl-C.
tritium_status cli_progress_step(cli_progress *progress, const char *stage, uint64_t done,
                                 uint64_t total, tritium_error *error);

// Conversion options that report here, and record a new file as checked in the cache.
tritium_convert_options cli_progress_conversion(cli_progress *progress, uint32_t threads);
