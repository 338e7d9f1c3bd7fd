// Runs a job once for each request that it makes of the system, refusing that request.
#pragma once

#include "support/check.h"

// Releases all that it takes, and folds what it computed into `*digest` with `digest_add`.
typedef tritium_status job_fn(const void *context, uint64_t *digest, tritium_error *error);

void digest_add(uint64_t *digest, const void *bytes, size_t size);

// Each request is refused alone, and then with every later one. The job must either report a lack
// of memory or give its usual result, and leak nothing. Returns NULL, or what first went wrong.
const char *sweep(const char *name, job_fn *job, const void *context);

void assert_survives(const char *name, job_fn *job, const void *context);
