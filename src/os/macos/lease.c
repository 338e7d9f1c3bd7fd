// macOS has no leases.
#include "os/lease.h"

#include "base/error.h"

tri_lease *tri_lease_take(const char *path, bool *has_writer) {
    (void)path;
    *has_writer = false;
    return NULL;
}

bool tri_lease_is_contested(const tri_lease *lease) {
    (void)lease;
    return false;
}

tritium_status tri_lease_detach(const tri_mapping *mapping, tritium_error *error) {
    (void)mapping;
    return TRI_FAIL(error, TRITIUM_UNSUPPORTED, "this system cannot replace a mapping in place");
}

void tri_lease_release(tri_lease *lease) {
    (void)lease;
}
