#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include "os/posix/posix.h"
#include "os/system.h"

static int map_descriptor(int descriptor, tri_mapping *mapping) {
    struct stat status;
    if (fstat(descriptor, &status) != 0) return errno;
    if (!S_ISREG(status.st_mode)) return S_ISDIR(status.st_mode) ? EISDIR : ENODEV;
    if (status.st_size == 0) return 0;

    const size_t size = (size_t)status.st_size;
    void *data = mmap(NULL, size, PROT_READ, MAP_SHARED, descriptor, 0);
    if (data == MAP_FAILED) return errno;
    tri_posix_prefer_large_pages(data, size);
    *mapping = (tri_mapping){data, size};
    return 0;
}

int tri_system_map(const char *path, tri_mapping *mapping) {
    // Without O_NONBLOCK, opening a named pipe would wait for a writer.
    const int descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (descriptor < 0) return errno;
    const int cause = map_descriptor(descriptor, mapping);
    close(descriptor);
    return cause;
}

void tri_mapping_close(tri_mapping *mapping) {
    if (mapping->data) munmap((void *)mapping->data, mapping->size);
    *mapping = (tri_mapping){0};
}

static void advise(const void *bytes, size_t size, int advice) {
    const size_t into_page = (uintptr_t)bytes % (size_t)sysconf(_SC_PAGESIZE);
    if (size) madvise((char *)bytes - into_page, size + into_page, advice);
}

void tri_mapping_load(const void *bytes, size_t size) {
    advise(bytes, size, MADV_WILLNEED);
}

void tri_mapping_release(const void *bytes, size_t size) {
    advise(bytes, size, MADV_DONTNEED);
}
