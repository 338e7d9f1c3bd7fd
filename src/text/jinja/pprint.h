// Python's pprint: repr with sorted keys, over several lines where 80 columns are too few.
#pragma once

#include "text/jinja/value.h"

tri_str tri_pprint(tri_jinja *j, tri_value value);
