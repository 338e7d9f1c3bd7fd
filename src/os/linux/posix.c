// Linux's side of posix/posix.h.
#include "os/posix/posix.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/mman.h>
#include <unistd.h>

#include "os/clock.h"
#include "os/linux/cpu_limits.h"
#include "os/socket.h"
#include "os/system.h"

struct timespec tri_posix_modified(const struct stat *status) {
    return status->st_mtim;
}

struct timespec tri_posix_status_changed(const struct stat *status) {
    return status->st_ctim;
}

bool tri_posix_sync(int descriptor) {
    return fsync(descriptor) == 0;
}

uint64_t tri_posix_memory_limit(void) {
    return tri_memory_quota("");
}

void tri_system_write_back(tri_locked_file file, uint64_t offset, size_t size) {
    sync_file_range((int)file, (off_t)offset, (off_t)size, SYNC_FILE_RANGE_WRITE);
}

// Where the file system has large pages, they spare a TLB miss for every 4 KiB of weights.
void tri_posix_prefer_large_pages(void *mapping, size_t size) {
    madvise(mapping, size, MADV_HUGEPAGE);
}

bool tri_posix_init_condition(pthread_cond_t *condition) {
    pthread_condattr_t attributes;
    if (pthread_condattr_init(&attributes) != 0) return false;
    const bool ready = pthread_condattr_setclock(&attributes, CLOCK_MONOTONIC) == 0 &&
                       pthread_cond_init(condition, &attributes) == 0;
    pthread_condattr_destroy(&attributes);
    return ready;
}

void tri_posix_wait(pthread_cond_t *condition, pthread_mutex_t *mutex, double seconds) {
    const struct timespec deadline = tri_posix_timespec(tri_now() + seconds);
    pthread_cond_timedwait(condition, mutex, &deadline);
}

bool tri_socket_abandoned(int socket) {
    struct pollfd watch = {.fd = socket, .events = POLLRDHUP};
    return poll(&watch, 1, 0) > 0;
}
