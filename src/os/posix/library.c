#include "os/library.h"

#include <dlfcn.h>
#include <string.h>

#include "base/error.h"

tritium_status tri_library_load(const char *name, void **library, tritium_error *error) {
    *library = dlopen(name, RTLD_NOW | RTLD_LOCAL);
    return *library ? TRITIUM_OK : TRI_FAIL(error, TRITIUM_UNSUPPORTED, "%s", dlerror());
}

tritium_status tri_library_find(void *library, const char *name, void *function,
                                tritium_error *error) {
    void *address = dlsym(library, name);
    if (!address) return TRI_FAIL(error, TRITIUM_UNSUPPORTED, "it has no function %s", name);
    memcpy(function, &address, sizeof address);
    return TRITIUM_OK;
}
