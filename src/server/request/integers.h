// JSON sets no limit on an integer, and Jansson refuses those beyond 63 bits.
#pragma once

#include "text/span.h"

bool tri_may_have_huge_integers(tri_span text);

// Appends the JSON text with each such integer spelled as a real. A request's seed, of which every
// bit counts, instead becomes the negative integer that has the same 64 bits.
void tri_respell_huge_integers(tri_span text, tri_buffer *out);
