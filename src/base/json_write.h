// A JSON value as text.
#pragma once

#include <jansson.h>

#include "base/buffer.h"

// `flags` are those of json_dumps. False when `root` is NULL or memory runs out.
bool tri_json_append(const json_t *root, size_t flags, tri_buffer *text);
