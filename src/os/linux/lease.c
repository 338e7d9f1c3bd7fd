#include "os/lease.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/error.h"
#include "base/memory.h"

struct tri_lease {
    int descriptor;
};

// A writer is announced by a signal. SIGIO would end the process; SIGURG is ignored.
static bool request(int descriptor) {
    return fcntl(descriptor, F_SETSIG, SIGURG) == 0 && fcntl(descriptor, F_SETLEASE, F_RDLCK) == 0;
}

tri_lease *tri_lease_take(const char *path, bool *has_writer) {
    *has_writer = false;
    tri_lease *lease = tri_alloc(1, sizeof *lease);
    if (!lease) return NULL;
    lease->descriptor = open(path, O_RDONLY | O_CLOEXEC);
    if (lease->descriptor >= 0 && request(lease->descriptor)) return lease;
    *has_writer = errno == EAGAIN;
    tri_lease_release(lease);
    return NULL;
}

bool tri_lease_is_contested(const tri_lease *lease) {
    if (!lease || fcntl(lease->descriptor, F_GETLEASE) == F_RDLCK) return false;
    // Asking again fails while a writer waits. Only letting go calls off the end of the old lease.
    if (!request(lease->descriptor)) return true;
    fcntl(lease->descriptor, F_SETLEASE, F_UNLCK);
    return !request(lease->descriptor);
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

void tri_lease_release(tri_lease *lease) {
    if (lease && lease->descriptor >= 0) close(lease->descriptor);
    free(lease);
}
