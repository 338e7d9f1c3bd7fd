// Values as text: Python's str, repr and json.dumps.
#pragma once

#include "text/jinja/value.h"

tri_str tri_print(tri_jinja *j, tri_value value);
tri_str tri_print_repr(tri_jinja *j, tri_value value);

// The items, printed, with the separator between them.
tri_str tri_print_joined(tri_jinja *j, tri_list items, tri_str separator);

typedef struct tri_json_style {
    bool ascii, sorted, indented;
    tri_str indent, comma, colon;
} tri_json_style;

tri_str tri_print_json(tri_jinja *j, tri_value value, const tri_json_style *style);
