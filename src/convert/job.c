#include "convert/job.h"

#include <stdarg.h>
#include <stdio.h>

#include "base/version.h"

tritium_status tri_job_begin(tri_job *job, const tritium_convert_options *options,
                             tritium_error *error) {
    *job = (tri_job){.options = TRITIUM_INIT(tritium_convert_options)};
    TRI_TRY(tri_struct_import(&job->options, sizeof job->options, options, error));
    return tri_pool_create(job->options.threads, &job->pool, error);
}

void tri_job_end(tri_job *job) {
    if (job->pool) tri_pool_destroy(job->pool);
    job->pool = NULL;
}

tritium_status tri_job_progress(const tri_job *job, const char *stage, uint64_t done,
                                uint64_t total, tritium_error *error) {
    if (!job->options.progress || job->options.progress(job->options.context, stage, done, total))
        return TRITIUM_OK;
    return TRI_FAIL(error, TRITIUM_CANCELLED, "the conversion was cancelled");
}

void tri_job_notice(const tri_job *job, const char *format, ...) {
    if (!job->options.notice) return;
    char message[1024];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    job->options.notice(job->options.context, message);
}
