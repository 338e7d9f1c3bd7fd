// Reads the members of a request's JSON object. Each reader removes its member, so that whatever is
// left at the end was not understood. A member that is absent or null leaves `*value` as it was.
#pragma once

#include "base/json.h"
#include "server/fault.h"

typedef struct tri_fields {
    json_t *root;
    json_t *unread;
    tri_fault *fault;
} tri_fields;

// Call tri_fields_close even after a failure.
bool tri_fields_open(tri_fields *fields, const void *body, size_t size, tri_fault *fault);
void tri_fields_close(tri_fields *fields);

// NULL when it is absent or null. Valid until the fields are closed.
json_t *tri_fields_take(tri_fields *fields, const char *key);

bool tri_fields_flag(tri_fields *fields, const char *key, bool *value);
bool tri_fields_count(tri_fields *fields, const char *key, uint32_t low, uint32_t high,
                      uint32_t *value);
bool tri_fields_number(tri_fields *fields, const char *key, double low, double high, float *value);

// Refuses the request if it has a member, other than a null, that no reader took.
bool tri_fields_all_read(const tri_fields *fields);

// Reads an array of ids below `vocab_size`. Release `*tokens` with free, even after a failure.
bool tri_read_tokens(const json_t *array, const char *param, size_t vocab_size,
                     tritium_token **tokens, size_t *count, tri_fault *fault);
