// Values as text, the way Python writes them.
#pragma once

#include "text/jinja/value.h"

// ---- str, repr and json.dumps (print.c) ----

tri_str tri_print(tri_jinja *j, tri_value value);
tri_str tri_print_repr(tri_jinja *j, tri_value value);

// The items, printed, with the separator between them.
tri_str tri_print_joined(tri_jinja *j, tri_list items, tri_str separator);

typedef struct tri_json_style {
    bool ascii, sorted, indented;
    tri_str indent, comma, colon;
} tri_json_style;

tri_str tri_print_json(tri_jinja *j, tri_value value, const tri_json_style *style);

// ---- pprint (pprint.c) ----

// repr with sorted keys, over several lines where 80 columns are too few.
tri_str tri_pprint(tri_jinja *j, tri_value value);

// ---- String formatting (format.c) ----

// `format % values`, where `values` is a tuple, a dict or one value.
tri_str tri_format_percent(tri_jinja *j, tri_str format, tri_value values);

// `format.format(*positional, **named)`.
tri_str tri_format_braces(tri_jinja *j, tri_str format, tri_list positional, tri_list named);
