// Text as editors save it.
#pragma once

#include "base/buffer.h"

// Drops a byte order mark, and turns the UTF-16 after one into UTF-8. UTF-16 without one is
// refused. Other bytes stay as they are. `name` is for the error.
tritium_status tri_decode_text(tri_buffer *text, const char *name, tritium_error *error);
