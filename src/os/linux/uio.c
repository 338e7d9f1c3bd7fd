#include "os/uio.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <poll.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/error.h"
#include "os/clock.h"
#include "os/path.h"

// ---- What both kinds of device need ----

// A device file, and its folder in sysfs.
typedef struct device {
    const char *path;
    char folder[PATH_MAX];
} device;

static tritium_status system_failure(const char *action, const char *path, tritium_error *error) {
    return TRI_FAIL(error, TRITIUM_IO_ERROR, "cannot %s %s: %s", action, path, strerror(errno));
}

// A udev rule may have given the device a second name, so links are followed.
static tritium_status find_device(const char *sysfs, const char *kind, const char *path,
                                  device *found, tritium_error *error) {
    char real[PATH_MAX];
    if (!realpath(path, real))
        return TRI_FAIL(error, TRITIUM_IO_ERROR,
                        "cannot find the %s device %s: %s; load its device-tree overlay and its "
                        "kernel module",
                        kind, path, strerror(errno));
    found->path = path;
    const int length = snprintf(found->folder, sizeof found->folder, "%s/class/%s/%s", sysfs, kind,
                                tri_path_name(real));
    if (length >= PATH_MAX || access(found->folder, F_OK) != 0)
        return TRI_FAIL(error, TRITIUM_BAD_ARGUMENT,
                        "%s is not a %s device; %s/class/%s lists those", path, kind, sysfs, kind);
    return TRITIUM_OK;
}

static tritium_status open_attribute(const device *of, const char *name, int flags, int *descriptor,
                                     tritium_error *error) {
    char path[2 * PATH_MAX];
    snprintf(path, sizeof path, "%s/%s", of->folder, name);
    *descriptor = open(path, flags | O_CLOEXEC);
    return *descriptor < 0 ? system_failure("open", path, error) : TRITIUM_OK;
}

static tritium_status read_number(const device *of, const char *name, uint64_t *number,
                                  tritium_error *error) {
    int descriptor;
    TRI_TRY(open_attribute(of, name, O_RDONLY, &descriptor, error));
    char text[32] = "", *end = text;
    if (read(descriptor, text, sizeof text - 1) > 0) *number = strtoull(text, &end, 0);
    close(descriptor);
    if (end == text)
        return TRI_FAIL(error, TRITIUM_IO_ERROR, "%s/%s holds no number", of->folder, name);
    return TRITIUM_OK;
}

static tritium_status hold_and_map(const device *of, size_t size, int *descriptor, void **mapping,
                                   tritium_error *error) {
    *descriptor = open(of->path, O_RDWR | O_CLOEXEC);
    if (*descriptor < 0) return system_failure("open", of->path, error);
    if (flock(*descriptor, LOCK_EX | LOCK_NB) != 0)
        return TRI_FAIL(error, TRITIUM_IO_ERROR,
                        "%s is in use; it serves one model of one program at a time", of->path);
    void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, *descriptor, 0);
    if (memory == MAP_FAILED) return system_failure("map", of->path, error);
    *mapping = memory;
    return TRITIUM_OK;
}

static void close_if_open(int descriptor) {
    if (descriptor >= 0) close(descriptor);
}

// ---- UIO ----

// The kernel masks the interrupt each time that it comes.
static bool unmask(const tri_uio *uio) {
    const uint32_t on = 1;
    return write(uio->descriptor, &on, sizeof on) == sizeof on;
}

static tritium_status open_uio(const device *found, size_t size, tri_uio *uio,
                               tritium_error *error) {
    uint64_t region_size = 0, offset = 0; // of the registers in their first page
    TRI_TRY(read_number(found, "maps/map0/size", &region_size, error));
    TRI_TRY(read_number(found, "maps/map0/offset", &offset, error));
    if (region_size < size)
        return TRI_FAIL(error, TRITIUM_BAD_ARGUMENT,
                        "%s has %" PRIu64 " bytes of registers, where %zu are expected; check that "
                        "it is the right device",
                        found->path, region_size, size);
    uio->mapping_size = (size_t)offset + size;
    TRI_TRY(hold_and_map(found, uio->mapping_size, &uio->descriptor, &uio->mapping, error));
    uio->registers = (uint32_t *)uio->mapping + offset / sizeof(uint32_t);
    if (!unmask(uio))
        return TRI_FAIL(error, TRITIUM_IO_ERROR,
                        "%s has no interrupt; give it one in the device tree", found->path);
    return TRITIUM_OK;
}

tritium_status tri_uio_open(const char *sysfs, const char *path, size_t size, tri_uio *uio,
                            tritium_error *error) {
    device found;
    TRI_TRY(find_device(sysfs, "uio", path, &found, error));
    *uio = (tri_uio){.descriptor = -1};
    const tritium_status status = open_uio(&found, size, uio, error);
    if (status != TRITIUM_OK) tri_uio_close(uio);
    return status;
}

void tri_uio_close(tri_uio *uio) {
    if (uio->mapping) munmap(uio->mapping, uio->mapping_size);
    close_if_open(uio->descriptor);
}

bool tri_uio_wait(const tri_uio *uio, double deadline) {
    if (!unmask(uio)) return false;
    struct pollfd watched = {.fd = uio->descriptor, .events = POLLIN};
    int ready;
    do { // a signal, such as Ctrl-C's, does not cut the wait short
        const double left = deadline - tri_now();
        ready = poll(&watched, 1, left > 0 ? (int)(1000 * left) + 1 : 0);
    } while (ready < 0 && errno == EINTR);
    uint32_t count;
    return ready > 0 && read(uio->descriptor, &count, sizeof count) == sizeof count;
}

// ---- u-dma-buf ----

static tritium_status open_buffer(const device *found, tri_dma_buffer *buffer,
                                  tritium_error *error) {
    const uint64_t most = 0xFFFF0000;
    uint64_t size = 0;
    TRI_TRY(read_number(found, "size", &size, error));
    TRI_TRY(read_number(found, "phys_addr", &buffer->bus_address, error));
    TRI_TRY(open_attribute(found, "sync_for_device", O_WRONLY, &buffer->sync_for_device, error));
    TRI_TRY(open_attribute(found, "sync_for_cpu", O_WRONLY, &buffer->sync_for_cpu, error));
    buffer->size = (size_t)(size < most ? size : most);
    void *memory = NULL;
    TRI_TRY(hold_and_map(found, buffer->size, &buffer->descriptor, &memory, error));
    buffer->memory = memory;
    return TRITIUM_OK;
}

tritium_status tri_dma_buffer_open(const char *sysfs, const char *path, tri_dma_buffer *buffer,
                                   tritium_error *error) {
    device found;
    TRI_TRY(find_device(sysfs, "u-dma-buf", path, &found, error));
    *buffer = (tri_dma_buffer){.descriptor = -1, .sync_for_device = -1, .sync_for_cpu = -1};
    const tritium_status status = open_buffer(&found, buffer, error);
    if (status != TRITIUM_OK) tri_dma_buffer_close(buffer);
    return status;
}

void tri_dma_buffer_close(tri_dma_buffer *buffer) {
    if (buffer->memory) munmap(buffer->memory, buffer->size);
    close_if_open(buffer->descriptor);
    close_if_open(buffer->sync_for_device);
    close_if_open(buffer->sync_for_cpu);
}

enum { DMA_TO_DEVICE = 1, DMA_FROM_DEVICE = 2 };

// The module takes one number: the offset in its upper half, and in its lower half the size, with
// the direction and a 1 in the four bits that the size leaves free.
static tritium_status sync_range(int attribute, unsigned direction, size_t offset, size_t size,
                                 tritium_error *error) {
    char command[24];
    const int length = snprintf(command, sizeof command, "0x%016" PRIX64,
                                (uint64_t)offset << 32 | size | direction << 2 | 1);
    if (pwrite(attribute, command, (size_t)length, 0) != length)
        return system_failure("sync", "the DMA buffer", error);
    return TRITIUM_OK;
}

// Puts earlier stores to memory before later stores to a device's registers. C's own fences order
// only what other processors see.
static void order_stores_for_devices(void) {
#if defined(__aarch64__)
    __asm__ volatile("dmb oshst" ::: "memory");
#elif defined(__riscv)
    __asm__ volatile("fence w, o" ::: "memory");
#else
    atomic_thread_fence(memory_order_seq_cst);
#endif
}

tritium_status tri_dma_sync_for_device(const tri_dma_buffer *buffer, size_t offset, size_t size,
                                       tritium_error *error) {
    order_stores_for_devices(); // for a dma-coherent buffer the kernel's sync has no barrier
    return sync_range(buffer->sync_for_device, DMA_TO_DEVICE, offset, size, error);
}

tritium_status tri_dma_sync_for_cpu(const tri_dma_buffer *buffer, size_t offset, size_t size,
                                    tritium_error *error) {
    return sync_range(buffer->sync_for_cpu, DMA_FROM_DEVICE, offset, size, error);
}
