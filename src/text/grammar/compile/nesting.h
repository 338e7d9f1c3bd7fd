// The last step in compiling a schema: works out how deep each shape and value must nest, which
// also finds those that nothing fits.
#pragma once

#include "text/grammar/schema.h"

void tri_schema_measure_nesting(tri_schema *schema);
