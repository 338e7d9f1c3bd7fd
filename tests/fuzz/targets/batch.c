// A batch's requests, and the same bytes as the results of an earlier run.
#include "fuzz/fuzz.h"
#include "server/batch/format.h"

enum { SETTINGS = 7 };

// Returns whether the line was a request.
static bool add_result(const tri_batch_line *line, tri_buffer *results) {
    tri_batch_request request;
    tri_fault fault = {0};
    tri_batch_outcome outcome = {.was_request = tri_batch_read_request(line, &request, &fault),
                                 .body = tri_span_of("{}\n")};
    outcome.custom_id = request.custom_id;
    if (outcome.was_request) {
        fuzz_require_json(&request.body);
    } else {
        REQUIRE(fault.status == 400 && fault.message[0]);
        outcome.fault = &fault;
    }
    tri_buffer result = {0};
    tri_batch_write_result(SETTINGS, line, &outcome, &result);
    REQUIRE(strcspn(result.data, "\r\n") == result.size - 1);
    fuzz_require_json(&result);
    tri_buffer_append(results, result.data, result.size);
    tri_buffer_free(&result);
    tri_batch_request_free(&request);
    return outcome.was_request;
}

// Wherever a kill cuts the results, exactly their whole lines count.
static void check_resuming(tri_span requests, tri_span results) {
    size_t whole_lines = 0, whole_bytes = 0;
    for (size_t i = 0; i < results.size; i++) {
        whole_lines += results.data[i] == '\n';
        if (results.data[i] == '\n') whole_bytes = i + 1;
    }
    tri_batch_lines lines = {.rest = requests};
    tri_batch_kept kept;
    REQUIRE(ACCEPTS(tri_batch_skip_answered(SETTINGS, results, &lines, &kept, &fuzz_error)));
    REQUIRE(lines.taken == whole_lines && kept.bytes == whole_bytes);
}

bool fuzz_target(const uint8_t *data, size_t size) {
    const tri_span text = {(const char *)data, size};
    tri_batch_lines lines = {.rest = text};
    tri_buffer results = {0};
    bool accepted = false;
    for (tri_batch_line line; tri_batch_next_line(&lines, &line);)
        accepted |= add_result(&line, &results);
    check_resuming(text, tri_buffer_span(&results));
    check_resuming(text, (tri_span){tri_buffer_span(&results).data, size % (results.size + 1)});
    tri_buffer_free(&results);

    lines = (tri_batch_lines){.rest = text};
    tri_batch_kept kept;
    if (ACCEPTS(tri_batch_skip_answered(SETTINGS, text, &lines, &kept, &fuzz_error)))
        REQUIRE(kept.bytes <= size);
    return accepted;
}
