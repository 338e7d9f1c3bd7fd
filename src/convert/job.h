// One conversion: its options, its threads, and its reports to the caller.
#pragma once

#include "base/error.h"
#include "os/pool.h"

typedef struct tri_job {
    tritium_convert_options options;
    tri_pool *pool;
} tri_job;

// `options` may be NULL. End the job even after a failure.
tritium_status tri_job_begin(tri_job *job, const tritium_convert_options *options,
                             tritium_error *error);
void tri_job_end(tri_job *job);

// TRITIUM_CANCELLED when the caller's progress function returns false.
tritium_status tri_job_progress(const tri_job *job, const char *stage, uint64_t done,
                                uint64_t total, tritium_error *error);

// Tells the caller what was corrected or rounded.
void tri_job_notice(const tri_job *job, const char *format, ...) TRI_PRINTF(2, 3);
