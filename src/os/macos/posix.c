// macOS's side of posix/posix.h. Never linked or run.
#include "os/posix/posix.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include "os/socket.h"
#include "os/system.h"

struct timespec tri_posix_modified(const struct stat *status) {
    return status->st_mtimespec;
}

struct timespec tri_posix_status_changed(const struct stat *status) {
    return status->st_ctimespec;
}

// fsync leaves the data in the drive's own cache, but is all that some file systems have.
bool tri_posix_sync(int descriptor) {
    return fcntl(descriptor, F_FULLFSYNC) == 0 || fsync(descriptor) == 0;
}

uint64_t tri_posix_memory_limit(void) {
    return UINT64_MAX;
}

// macOS takes neither of these hints.
void tri_system_write_back(tri_locked_file file, uint64_t offset, size_t size) {
    (void)file, (void)offset, (void)size;
}

void tri_posix_prefer_large_pages(void *mapping, size_t size) {
    (void)mapping, (void)size;
}

bool tri_posix_init_condition(pthread_cond_t *condition) {
    return pthread_cond_init(condition, NULL) == 0;
}

void tri_posix_wait(pthread_cond_t *condition, pthread_mutex_t *mutex, double seconds) {
    const struct timespec span = tri_posix_timespec(seconds);
    pthread_cond_timedwait_relative_np(condition, mutex, &span);
}

bool tri_socket_abandoned(int socket) {
    struct pollfd watch = {.fd = socket, .events = POLLIN};
    char next;
    return poll(&watch, 1, 0) > 0 && recv(socket, &next, 1, MSG_PEEK) <= 0;
}
