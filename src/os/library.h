// Shared libraries that are looked for at run time, so that the program starts without them.
#pragma once

#include "tritium.h"

// The library stays loaded until the process ends. The error is the system's reason.
tritium_status tri_library_load(const char *name, void **library, tritium_error *error);

// Sets the function pointer at `function`.
tritium_status tri_library_find(void *library, const char *name, void *function,
                                tritium_error *error);
