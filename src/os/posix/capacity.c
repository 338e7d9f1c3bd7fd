#include "os/capacity.h"

#include <sys/statvfs.h>
#include <unistd.h>

#include "os/posix/posix.h"

uint64_t tri_memory_capacity(void) {
    const long pages = sysconf(_SC_PHYS_PAGES), page_size = sysconf(_SC_PAGESIZE);
    const uint64_t physical =
        pages > 0 && page_size > 0 ? (uint64_t)pages * (uint64_t)page_size : UINT64_MAX;
    const uint64_t limit = tri_posix_memory_limit();
    return limit < physical ? limit : physical;
}

// Some network and FUSE file systems report no blocks at all.
uint64_t tri_disk_free(const char *path) {
    struct statvfs disk;
    if (statvfs(path, &disk) != 0 || disk.f_blocks == 0) return UINT64_MAX;
    return (uint64_t)disk.f_bavail * disk.f_frsize;
}
