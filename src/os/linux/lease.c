#include "os/lease.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>

#include "base/error.h"
#include "base/memory.h"

// A writer is announced by a signal. SIGIO would end the process; SIGURG is ignored.
tri_lease tri_lease_take(const tri_mapping *mapping) {
    const int file = (int)mapping->file;
    if (fcntl(file, F_SETSIG, SIGURG) == 0 && fcntl(file, F_SETLEASE, F_RDLCK) == 0)
        return TRI_LEASE_HELD;
    return errno == EAGAIN ? TRI_LEASE_WRITER : TRI_LEASE_NONE;
}

bool tri_lease_has_waiting_writer(const tri_mapping *mapping) {
    if (fcntl((int)mapping->file, F_GETLEASE) == F_RDLCK) return false;
    // Taking the lease again fails while a writer waits. If it succeeds, the system still means to
    // break the old lease, until that is released.
    if (tri_lease_take(mapping) != TRI_LEASE_HELD) return true;
    tri_lease_release(mapping);
    return tri_lease_take(mapping) != TRI_LEASE_HELD;
}

tritium_status tri_lease_detach(const tri_mapping *mapping, tritium_error *error) {
    const size_t size = mapping->size;
    // Shared, because tri_mapping_release would wipe private pages.
    void *copy = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (copy != MAP_FAILED) {
        memcpy(copy, mapping->data, size);
        if (mremap(copy, size, size, MREMAP_MAYMOVE | MREMAP_FIXED, mapping->data) != MAP_FAILED)
            return TRITIUM_OK;
        munmap(copy, size);
    }
    return TRI_NO_MEMORY(error, "a copy of the file that is being overwritten");
}

void tri_lease_release(const tri_mapping *mapping) {
    fcntl((int)mapping->file, F_SETLEASE, F_UNLCK);
}
