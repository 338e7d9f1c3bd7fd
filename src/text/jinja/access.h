// Reaching into a value. What is not there is undefined; reaching into the undefined fails.
#pragma once

#include "text/jinja/value.h"

// `value.name`: a method if there is one, and otherwise an item.
tri_value tri_access_attribute(tri_jinja *j, tri_value value, tri_str name);

// `value[key]`: an item if there is one, and otherwise a method.
tri_value tri_access_item(tri_jinja *j, tri_value value, tri_value key);

// `value[start:stop:step]`, where a bound may be none.
tri_value tri_access_slice(tri_jinja *j, tri_value value, tri_value start, tri_value stop,
                           tri_value step);

// What a filter's `attribute` names, such as "function.name". Without a path, the value itself.
// A `fallback` that is given stands in for whatever is undefined on the way.
tri_value tri_access_path(tri_jinja *j, tri_value value, tri_value path, tri_value fallback);
