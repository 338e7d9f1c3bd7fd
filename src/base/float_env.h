// The host program may have changed rounding or flushed subnormals. Whatever decides a result runs
// in the default environment, and then gives the caller's back with fesetenv.
#pragma once

#include <fenv.h>

// Returns the environment that it replaces.
static inline fenv_t tri_use_default_fenv(void) {
    fenv_t callers;
    fegetenv(&callers);
    fesetenv(FE_DFL_ENV);
    return callers;
}
