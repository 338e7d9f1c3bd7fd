// A batch job: the server's routes, queue and scheduler, fed from a file instead of a socket. Each
// request in flight has a worker thread, as it would have a connection's thread in the server.
#pragma once

#include "server/batch/format.h"
#include "server/models.h"

typedef struct tri_batch tri_batch;

// Whatever these point to outlives the batch.
typedef struct tri_batch_options {
    const tri_model_source *model;
    tri_span requests;                   // the file's text
    uint32_t slots;                      // replies generated at once; 0 for the default
    void (*notice)(const char *message); // called from any thread; may be NULL
} tri_batch_options;

typedef struct tri_batch_counts {
    size_t requests;
    size_t finished;      // some of these may wait for an earlier one
    size_t taken, failed; // results from an earlier run or tri_batch_take; failures among them
    uint64_t prompt_tokens, cached_tokens, reply_tokens; // of this run
} tri_batch_counts;

typedef struct tri_batch_result {
    tri_buffer line;
    size_t request_line;
    char *failure; // the cause, or NULL
} tri_batch_result;

// Opens the model. Call tri_batch_close even after a failure.
tritium_status tri_batch_open(const tri_batch_options *options, tri_batch **batch,
                              tritium_error *error);

// Drops the results that have not been taken. Accepts NULL.
void tri_batch_close(tri_batch *batch);

// Skips what an earlier run has answered. `*kept` of its bytes are whole lines.
tritium_status tri_batch_resume(tri_batch *batch, tri_span results, size_t *kept,
                                tritium_error *error);

tritium_status tri_batch_start(tri_batch *batch, tritium_error *error);

// Waits at most `seconds` for the next result in the requests' order; false if it is not ready.
// `line.failed` says that memory ran out. Release it with tri_batch_result_free.
bool tri_batch_take(tri_batch *batch, double seconds, tri_batch_result *result);
void tri_batch_result_free(tri_batch_result *result);

// Fails once the model's file has changed.
tritium_status tri_batch_check_files(tri_batch *batch, tritium_error *error);

tri_batch_counts tri_batch_count(tri_batch *batch);
