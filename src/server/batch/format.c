#include "server/batch/format.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <xxhash.h>

#include "base/json.h"
#include "server/quote.h"
#include "server/request/fields.h"
#include "server/routes.h"

// ---- Lines ----

static bool is_space(char c) {
    return c == ' ' || c == '\t';
}

// Takes a line off `text`, with its LF, CR LF or CR. No JSON string can hold those.
static tri_span take_line(tri_span *text) {
    tri_span line = {text->data, 0};
    while (line.size < text->size && line.data[line.size] != '\n' && line.data[line.size] != '\r')
        line.size++;
    const tri_span end = tri_span_from(*text, line.size);
    *text = tri_span_from(end, tri_span_starts_with(end, tri_span_of("\r\n")) ? 2 : end.size > 0);
    return line;
}

bool tri_batch_next_line(tri_batch_lines *lines, tri_batch_line *line) {
    while (lines->rest.size) {
        tri_span text = take_line(&lines->rest);
        lines->passed++;
        while (text.size && is_space(text.data[0])) text = tri_span_from(text, 1);
        while (text.size && is_space(text.data[text.size - 1])) text.size--;
        if (!text.size) continue;
        *line = (tri_batch_line){text, lines->passed, lines->taken++};
        return true;
    }
    return false;
}

// ---- Requests ----

enum { MAX_LINE_BYTES = 16 << 20 };

#define EXAMPLE                                                                                  \
    "{\"custom_id\": \"a\", \"method\": \"POST\", \"url\": \"/v1/chat/completions\", \"body\": " \
    "{\"messages\": [...]}}"

static const char *const URLS[] = {"/v1/chat/completions", "/v1/completions", "/v1/embeddings",
                                   "/v1/responses"};

static bool parse(tri_span text, json_t **root, tri_fault *fault) {
    tritium_error error;
    const tritium_status status = tri_parse_body(text, "it", root, &error);
    if (status == TRITIUM_OUT_OF_MEMORY) return TRI_DENY_NO_MEMORY(fault);
    if (status == TRITIUM_OK) return true;
    // The parser counts lines too, and has seen only this one.
    char *place = strstr(error.message, "line 1, column");
    const char *column = place ? strstr(place, "column") : NULL;
    if (column) memmove(place, column, strlen(column) + 1);
    return TRI_DENY(fault, 400, "invalid_json_line", "%s; each request must be on one line",
                    error.message);
}

static bool read_url(const json_t *url, tri_batch_request *request, tri_fault *fault) {
    const char *path = json_string_value(url);
    const tri_route *route =
        path && strlen(path) == json_string_length(url) ? tri_route_at(path) : NULL;
    for (size_t i = 0; route && route->path && i < TRI_COUNT(URLS); i++)
        if (strcmp(route->path, URLS[i]) == 0) request->url = URLS[i];
    return request->url || TRI_DENY(fault, 400, "invalid_url", "`url` must be %s, %s, %s or %s",
                                    URLS[0], URLS[1], URLS[2], URLS[3]);
}

static bool read_members(const json_t *root, tri_batch_request *request, tri_fault *fault) {
    json_t *id = tri_json_member(root, "custom_id");
    // The parser has rounded it, so its result could not be told from its neighbours'.
    if (json_is_real(id) && fabs(json_real_value(id)) >= 0x1p63)
        return TRI_DENY(fault, 400, "invalid_request",
                        "`custom_id` is too large for a number; put it in quotes");
    request->custom_id = json_incref(id);
    const json_t *method = tri_json_member(root, "method");
    const json_t *body = tri_json_member(root, "body");
    if (!json_is_object(body))
        return TRI_DENY(fault, 400, "invalid_request",
                        "a request needs a `body` that is an object, as in " EXAMPLE);
    if (method && !tri_json_equals(method, "POST") && !tri_json_equals(method, "post"))
        return TRI_DENY(fault, 400, "invalid_request", "`method` can only be \"POST\"");
    if (!read_url(tri_json_member(root, "url"), request, fault)) return false;
    if (json_is_true(json_object_get(body, "stream")))
        return TRI_DENY(fault, 400, "invalid_request", "a batch cannot stream; leave out `stream`");
    return tri_json_append(body, JSON_COMPACT, &request->body) || TRI_DENY_NO_MEMORY(fault);
}

// The parsed line is not kept, since it can take eighty times the memory of its text.
bool tri_batch_read_request(const tri_batch_line *line, tri_batch_request *request,
                            tri_fault *fault) {
    *request = (tri_batch_request){0};
    if (line->text.size > MAX_LINE_BYTES)
        return TRI_DENY(fault, 400, "request_too_large",
                        "it is over the limit of %d bytes for a request; split it", MAX_LINE_BYTES);
    json_t *root;
    const bool good = parse(line->text, &root, fault) && read_members(root, request, fault);
    json_decref(root);
    return good;
}

void tri_batch_request_free(tri_batch_request *request) {
    json_decref(request->custom_id);
    tri_buffer_free(&request->body);
}

// ---- Results ----

#define ID_PREFIX "{\"id\":\"batch_req_"
#define SUCCESS ",\"error\":null}"

enum { HASH_DIGITS = 16 };

typedef struct result_prefix {
    char text[sizeof ID_PREFIX + HASH_DIGITS + HASH_DIGITS];
} result_prefix;

// Seeded with the line's index, so that equal lines get different ids.
static uint64_t hash_of(const tri_batch_line *line) {
    return XXH3_64bits_withSeed(line->text.data, line->text.size, line->index);
}

static result_prefix prefix_of(uint64_t settings, const tri_batch_line *line) {
    result_prefix o;
    snprintf(o.text, sizeof o.text, ID_PREFIX "%016" PRIx64 "%016" PRIx64, settings, hash_of(line));
    return o;
}

static void write_response(const tri_batch_line *line, const tri_batch_outcome *outcome,
                           tri_buffer *out) {
    tri_buffer_printf(out, "{\"status_code\":%u,\"request_id\":\"req_%016" PRIx64 "\",\"body\":",
                      outcome->fault ? outcome->fault->status : 200, hash_of(line));
    tri_span body = outcome->body;
    while (body.size && body.data[body.size - 1] == '\n') body.size--;
    if (outcome->fault)
        tri_fault_write(outcome->fault, out);
    else
        tri_buffer_append(out, body.data, body.size);
    tri_buffer_append_string(out, "}");
}

static void write_error(const tri_batch_line *line, const tri_fault *fault, tri_buffer *out) {
    const char *kind = fault->status < 500 ? "invalid_request" : "server_error";
    char message[sizeof fault->message + 32];
    snprintf(message, sizeof message, "line %zu: %s", line->number, fault->message);
    tri_buffer_printf(out,
                      ",\"error\":{\"code\":\"%s\",\"message\":", fault->code ? fault->code : kind);
    tri_quote_string(out, message);
    tri_buffer_append_string(out, "}}");
}

void tri_batch_write_result(uint64_t settings, const tri_batch_line *line,
                            const tri_batch_outcome *outcome, tri_buffer *out) {
    tri_buffer_printf(out, "%s\",\"custom_id\":", prefix_of(settings, line).text);
    if (!tri_json_append(outcome->custom_id ? outcome->custom_id : json_null(),
                         JSON_COMPACT | JSON_ENCODE_ANY, out))
        out->failed = true;
    tri_buffer_append_string(out, ",\"response\":");
    if (outcome->was_request)
        write_response(line, outcome, out);
    else
        tri_buffer_append_string(out, "null");
    if (outcome->fault)
        write_error(line, outcome->fault, out);
    else
        tri_buffer_append_string(out, SUCCESS);
    tri_buffer_append_string(out, "\n");
}

// ---- Resuming ----

static bool ends_with(tri_span text, const char *end) {
    return text.size >= strlen(end) &&
           tri_span_is(tri_span_from(text, text.size - strlen(end)), end);
}

// Compares the first `size` bytes, or all of `result` if it is shorter.
static bool agrees(tri_span result, const char *expected, size_t size) {
    return memcmp(result.data, expected, tri_min(result.size, size)) == 0;
}

#define NOT_OURS(error, ...) TRI_FAIL(error, TRITIUM_BAD_FILE, __VA_ARGS__)

// `result` may have been cut off anywhere. `request` is NULL if no request is left.
static tritium_status check_id(tri_span result, size_t number, uint64_t settings,
                               const tri_batch_line *request, tritium_error *error) {
    if (!agrees(result, ID_PREFIX, strlen(ID_PREFIX)))
        return NOT_OURS(error, "its line %zu is not a result that a batch wrote", number);
    if (!request) return NOT_OURS(error, "it has more results than there are requests");
    const result_prefix expected = prefix_of(settings, request);
    if (!agrees(result, expected.text, strlen(ID_PREFIX) + HASH_DIGITS))
        return NOT_OURS(error, "its line %zu came from another model, or other options", number);
    if (!agrees(result, expected.text, strlen(expected.text)))
        return NOT_OURS(error, "its line %zu answers another request than the one now on line %zu",
                        number, request->number);
    return TRITIUM_OK;
}

tritium_status tri_batch_skip_answered(uint64_t settings, tri_span results, tri_batch_lines *lines,
                                       tri_batch_kept *kept, tritium_error *error) {
    *kept = (tri_batch_kept){0};
    // After a power cut, a file may end in zeros where its last writes should be.
    while (results.size && results.data[0] && !results.data[results.size - 1]) results.size--;
    tri_span rest = results;
    for (size_t number = 1; rest.size; number++) {
        const tri_span result = take_line(&rest);
        if (result.size) {
            tri_batch_lines after = *lines;
            tri_batch_line request;
            const bool asked = tri_batch_next_line(&after, &request);
            TRI_TRY(check_id(result, number, settings, asked ? &request : NULL, error));
            if (result.data + result.size == rest.data) break; // it has no line end
            if (result.size < sizeof(result_prefix) || !ends_with(result, "}") ||
                memchr(result.data, 0, result.size))
                return NOT_OURS(error, "its line %zu is damaged", number);
            *lines = after;
            kept->failed += !ends_with(result, SUCCESS);
        }
        kept->bytes = results.size - rest.size;
    }
    return TRITIUM_OK;
}
