// Python's two ways to fill values into a string.
#pragma once

#include "text/jinja/value.h"

// `format % values`, where `values` is a tuple, a dict or one value.
tri_str tri_format_percent(tri_jinja *j, tri_str format, tri_value values);

// `format.format(*positional, **named)`.
tri_str tri_format_braces(tri_jinja *j, tri_str format, tri_list positional, tri_list named);
