#include "os/mapping.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/error.h"

static tritium_status map_descriptor(int descriptor, const char *path, tri_mapping *mapping,
                                     tritium_error *error) {
    struct stat status;
    if (fstat(descriptor, &status) != 0)
        return TRI_FAIL(error, TRITIUM_IO_ERROR, "cannot read %s: %s", path, strerror(errno));
    if (!S_ISREG(status.st_mode))
        return TRI_FAIL(error, TRITIUM_IO_ERROR, "%s is %s; name a file", path,
                        S_ISDIR(status.st_mode) ? "a folder" : "a pipe or a device");
    if (status.st_size == 0) return TRITIUM_OK;

    const size_t size = (size_t)status.st_size;
    void *data = mmap(NULL, size, PROT_READ, MAP_SHARED, descriptor, 0);
    if (data == MAP_FAILED)
        return TRI_FAIL(error, TRITIUM_IO_ERROR, "cannot map %s: %s", path, strerror(errno));
#ifdef MADV_HUGEPAGE
    // Where the file system has large pages, they spare a TLB miss for every 4 KiB of weights.
    madvise(data, size, MADV_HUGEPAGE);
#endif
    *mapping = (tri_mapping){data, size};
    return TRITIUM_OK;
}

tritium_status tri_mapping_open(const char *path, tri_mapping *mapping, tritium_error *error) {
    *mapping = (tri_mapping){0};
    // Without O_NONBLOCK, opening a named pipe would wait for a writer.
    const int descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (descriptor < 0)
        return TRI_FAIL(error, TRITIUM_IO_ERROR, "cannot open %s: %s", path, strerror(errno));
    const tritium_status status = map_descriptor(descriptor, path, mapping, error);
    close(descriptor);
    return status;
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
