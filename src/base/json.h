// Reads and writes JSON through Jansson, with a limit on its size and errors that name the cause.
#pragma once

#include <jansson.h>

#include "base/buffer.h"
#include "tritium.h"

// A value takes a hundred times the memory of its shortest text, so a byte limit is not enough.
enum { TRI_MAX_JSON_VALUES = 1 << 22 };

// Parses an object or an array, after any byte order mark. Strings may hold NULs; a repeated key is
// refused. `what` names the text in the error. Release `*root` with json_decref.
tritium_status tri_json_parse(const void *text, size_t size, const char *what, json_t **root,
                              tritium_error *error);

// Departures from the standard that Python's parser accepts, so that published files have them.
typedef enum tri_json_leniency {
    TRI_JSON_HUGE_INTEGERS, // every number becomes a real
    TRI_JSON_REPEATED_KEYS, // the last value counts
    TRI_JSON_AS_PYTHON      // both of those, and NaN and Infinity become null
} tri_json_leniency;

tritium_status tri_json_parse_allowing(tri_json_leniency allowed, const void *text, size_t size,
                                       const char *what, json_t **root, tritium_error *error);

// Member `key`, or NULL when it is absent or null, or `object` is no object.
json_t *tri_json_member(const json_t *object, const char *key);

bool tri_json_equals(const json_t *value, const char *string);

// Writes `root` as text, with the `flags` of json_dumps. False when `root` is NULL or memory
// runs out.
bool tri_json_append(const json_t *root, size_t flags, tri_buffer *text);
