// Copies the public structs that begin with `size`, for a caller that was built against another
// release of the header.
#pragma once

#include "tritium.h"

// Overlays the fields that the caller's release knows on `ours`, which holds the defaults.
// `theirs` may be NULL.
tritium_status tri_struct_import(void *ours, size_t our_size, const void *theirs,
                                 tritium_error *error);

// Writes the fields that the caller's release knows, and leaves its `size` alone.
void tri_struct_export(void *theirs, const void *ours, size_t our_size);
