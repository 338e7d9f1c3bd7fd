// A held file is a descriptor under flock, or under a claim where there is no flock.
#include <errno.h>
#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include "os/clock.h"
#include "os/posix/claim.h"
#include "os/posix/posix.h"
#include "os/system.h"

static const double CLAIM_RETRY_SECONDS = 0.05;

// To a user, a quota that has run out is a full disk.
static int failure(void) {
    return errno == EDQUOT ? ENOSPC : errno;
}

static bool still_named(int descriptor, const char *path) {
    struct stat held, named;
    return fstat(descriptor, &held) == 0 && lstat(path, &named) == 0 &&
           held.st_dev == named.st_dev && held.st_ino == named.st_ino;
}

static int lock(int descriptor, const char *path, bool wait) {
    if (flock(descriptor, wait ? LOCK_EX : LOCK_EX | LOCK_NB) == 0) return 0;
    if (errno == EWOULDBLOCK || errno == EINTR) return errno;
    // File systems have many ways to say that they have no locks: ENOSYS, ENOLCK, ENOTSUP, EINVAL.
    int cause;
    while ((cause = tri_claim_take(path, descriptor)) == EWOULDBLOCK && wait)
        tri_sleep(CLAIM_RETRY_SECONDS);
    return cause;
}

static void unlock_and_close(int descriptor, const char *path) {
    tri_claim_release(path, descriptor);
    close(descriptor);
}

int tri_system_hold(const char *path, bool wait, tri_held_file *file) {
    for (;;) {
        const int descriptor = open(path, O_RDWR | O_CREAT | O_CLOEXEC | O_NOFOLLOW, 0666);
        if (descriptor < 0) return failure();
        const int cause = lock(descriptor, path, wait);
        // The last holder may have removed or renamed the file between the two calls.
        if (cause == 0 && still_named(descriptor, path)) {
            *file = descriptor;
            return 0;
        }
        unlock_and_close(descriptor, path);
        if (cause != 0 && cause != EINTR) return cause;
    }
}

void tri_system_discard(tri_held_file file, const char *path) {
    if (still_named((int)file, path)) unlink(path);
    unlock_and_close((int)file, path);
}

int tri_system_let_go(tri_held_file file, const char *path) {
    const int cause = tri_posix_sync((int)file) ? 0 : failure();
    unlock_and_close((int)file, path);
    return cause;
}

int tri_system_truncate(tri_held_file file, uint64_t size) {
    return ftruncate((int)file, (off_t)size) == 0 ? 0 : failure();
}

int tri_system_write(tri_held_file file, uint64_t offset, const uint8_t *bytes, size_t size) {
    for (size_t done = 0; done < size;) {
        const ssize_t count = pwrite((int)file, bytes + done, size - done, (off_t)(offset + done));
        if (count < 0 && errno == EINTR) continue;
        if (count <= 0) return count ? failure() : ENOSPC;
        done += (size_t)count;
    }
    return 0;
}

int tri_system_publish(tri_held_file file, const char *from, const char *to, const char *folder) {
    // A private file stays private. A file system without permissions refuses, which is harmless.
    struct stat old;
    if (stat(to, &old) == 0) (void)fchmod((int)file, (old.st_mode & 0777) | S_IRUSR | S_IWUSR);
    if (!tri_posix_sync((int)file)) return failure();
    const int cause = tri_system_rename(from, to);
    if (cause != 0) return cause;

    // Makes the new name last too. Some file systems cannot, and the file is whole either way.
    const int descriptor = open(folder, O_RDONLY | O_CLOEXEC);
    if (descriptor >= 0) {
        tri_posix_sync(descriptor);
        close(descriptor);
    }
    return 0;
}
