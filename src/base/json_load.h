// Jansson's parser, made safe against a lack of memory.
#pragma once

#include <jansson.h>
#include <stdbool.h>

// As json_loadb, for an object or an array. After a failure, `cause` holds only if memory sufficed.
json_t *tri_json_load(const char *text, size_t size, size_t flags, json_error_t *cause,
                      bool *out_of_memory);
