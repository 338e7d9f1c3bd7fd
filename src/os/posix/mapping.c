#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include "os/posix/bus_guard.h"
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
    *mapping = (tri_mapping){.data = data, .size = size, .opened = tri_posix_file_info(&status)};
    return 0;
}

int tri_system_map(const char *path, bool watched, tri_mapping *mapping) {
    // Without O_NONBLOCK, opening a named pipe would wait for a writer.
    const int descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (descriptor < 0) return errno;
    const int cause = map_descriptor(descriptor, mapping);
    mapping->watched = watched && cause == 0;
    mapping->file = descriptor;
    if (!mapping->watched) close(descriptor);
    return cause;
}

tri_file_info tri_mapping_stat(const tri_mapping *mapping) {
    struct stat status;
    if (tri_bus_guard_has_caught(mapping->guard) || fstat((int)mapping->file, &status) != 0)
        return (tri_file_info){.kind = TRI_MISSING};
    return tri_posix_file_info(&status);
}

tritium_status tri_mapping_catch_sigbus(tri_mapping *mapping, tritium_error *error) {
    return tri_bus_guard_add(mapping->data, mapping->size, &mapping->guard, error);
}

void tri_mapping_close(tri_mapping *mapping) {
    tri_bus_guard_remove(mapping->guard);
    if (mapping->watched) close((int)mapping->file);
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
