// A JSON string as a span.
#pragma once

#include "base/json.h"
#include "text/span.h"

// Empty for anything but a string.
static inline tri_span tri_json_span(const json_t *string) {
    return json_is_string(string)
               ? (tri_span){json_string_value(string), json_string_length(string)}
               : tri_span_of("");
}
