// The host program may have changed rounding or flushed subnormals. So code that computes results
// runs in the default floating-point environment, and then restores the caller's with fesetenv.
#pragma once

#include <fenv.h>

// Returns the environment that it replaces.
static inline fenv_t tri_use_default_fenv(void) {
    fenv_t callers;
    fegetenv(&callers);
    fesetenv(FE_DFL_ENV);
    return callers;
}
