// Reads the members of a request's JSON object. Each reader removes its member, so that whatever is
// left at the end was not understood. A member that is absent or null leaves `*value` as it was.
#pragma once

#include "base/json.h"
#include "server/fault.h"
#include "text/span.h"

enum { TRI_MAX_IGNORED = 16 };

// The names of the fields that were not understood, made safe for a header and a terminal.
typedef struct tri_ignored_fields {
    char names[TRI_MAX_IGNORED][64];
    size_t count;
    bool more;
} tri_ignored_fields;

typedef struct tri_fields {
    json_t *root;
    json_t *unread;
    tri_ignored_fields *ignored;
    tri_fault *fault;
} tri_fields;

// As tri_json_parse, and integers may have any size.
tritium_status tri_parse_body(tri_span body, const char *what, json_t **root, tritium_error *error);

// Call tri_fields_close even after a failure.
bool tri_fields_open(tri_fields *fields, const void *body, size_t size, tri_ignored_fields *ignored,
                     tri_fault *fault);
// The same for the object `key` of `outer`, which may be absent. Finish it as well.
bool tri_fields_open_member(tri_fields *fields, tri_fields *outer, const char *key);
void tri_fields_close(tri_fields *fields);

// NULL when it is absent or null. Valid until the fields are closed.
json_t *tri_fields_take(tri_fields *fields, const char *key);

bool tri_fields_flag(tri_fields *fields, const char *key, bool *value);
bool tri_fields_count(tri_fields *fields, const char *key, uint32_t low, uint32_t high,
                      uint32_t *value);
bool tri_fields_number(tri_fields *fields, const char *key, double low, double high, float *value);

// Deals with the members, other than nulls, that no reader took. One that is known to change an
// answer refuses the request, and the rest are listed as ignored.
bool tri_fields_finish(const tri_fields *fields);

// Refuses a field that unsupported.c lists, unless it has the value that turns it off, which
// clients often send. `*known` says whether it is listed.
bool tri_check_unsupported(const char *key, const json_t *value, bool *known, tri_fault *fault);

// Reads an array of ids below `vocab_size`. Release `*tokens` with free, even after a failure.
bool tri_read_tokens(const json_t *array, const char *param, size_t vocab_size,
                     tritium_token **tokens, size_t *count, tri_fault *fault);

// Absent, "" or [], which clients send for a field that is not in use.
static inline bool tri_field_is_empty(const json_t *value) {
    return !value || tri_json_equals(value, "") ||
           (json_is_array(value) && !json_array_size(value));
}
