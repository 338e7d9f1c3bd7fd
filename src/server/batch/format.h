// OpenAI's batch files: a request on each line of one, and its result on a line of the other.
#pragma once

#include <jansson.h>

#include "server/fault.h"
#include "text/span.h"

// ---- Requests ----

typedef struct tri_batch_line {
    tri_span text; // without the white space around it
    size_t number; // in the file, from 1
    size_t index;  // among the lines that are not blank, from 0
} tri_batch_line;

// Start from the file's text, and zeros.
typedef struct tri_batch_lines {
    tri_span rest;
    size_t passed, taken; // lines, and those of them that were not blank
} tri_batch_lines;

// The next line that is not blank. False at the end.
bool tri_batch_next_line(tri_batch_lines *lines, tri_batch_line *line);

typedef struct tri_batch_request {
    json_t *custom_id; // NULL if it has none
    const char *url;   // of a route that a batch may use
    tri_buffer body;
} tri_batch_request;

// Refuses a line that is no request; the route checks its body. Free `request` after a
// failure too.
bool tri_batch_read_request(const tri_batch_line *line, tri_batch_request *request,
                            tri_fault *fault);
void tri_batch_request_free(tri_batch_request *request);

// ---- Results. Each one's id is a hash of the job's settings, and one of its request ----

typedef struct tri_batch_outcome {
    const json_t *custom_id;
    bool was_request;       // otherwise there is no response
    tri_span body;          // of a success
    const tri_fault *fault; // or NULL
} tri_batch_outcome;

// Appends a whole line.
void tri_batch_write_result(uint64_t settings, const tri_batch_line *line,
                            const tri_batch_outcome *outcome, tri_buffer *out);

typedef struct tri_batch_kept {
    size_t bytes; // any after these are a line that was cut off
    size_t failed;
} tri_batch_kept;

// Moves `lines` past the requests that `results` answers. Refuses results that this job did not
// write, and says which.
tritium_status tri_batch_skip_answered(uint64_t settings, tri_span results, tri_batch_lines *lines,
                                       tri_batch_kept *kept, tritium_error *error);
