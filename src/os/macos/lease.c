// macOS has no leases.
#include "os/lease.h"

#include "base/error.h"

tri_lease tri_lease_take(const tri_mapping *mapping) {
    (void)mapping;
    return TRI_LEASE_NONE;
}

bool tri_lease_has_waiting_writer(const tri_mapping *mapping) {
    (void)mapping;
    return false;
}

tritium_status tri_lease_detach(const tri_mapping *mapping, tritium_error *error) {
    (void)mapping;
    return TRI_FAIL(error, TRITIUM_UNSUPPORTED, "this system cannot replace a mapping in place");
}

void tri_lease_release(const tri_mapping *mapping) {
    (void)mapping;
}
