// A locked file is a descriptor under flock, or under a claim where there is no flock.
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <unistd.h>

#include "base/string.h"
#include "os/clock.h"
#include "os/posix/posix.h"
#include "os/system.h"

// ---- Claims: locks for file systems that have no flock, such as some network mounts
//
// A process that wants PATH makes a file named for its host, process and descriptor in PATH.claims,
// and then looks for others. Of two that try together, at least one sees the other and withdraws. A
// claim whose process has died is removed by the next process from that host.

static const double CLAIM_RETRY_SECONDS = 0.05;

enum { MAX_HOST = 128, MAX_NAME = MAX_HOST + 32 };

typedef struct claim {
    char folder[PATH_MAX];
    char host[MAX_HOST];
    char name[MAX_NAME]; // HOST+PROCESS+DESCRIPTOR
    char path[PATH_MAX + MAX_NAME];
} claim;

static bool describe(claim *c, const char *path, int descriptor) {
    memset(c->host, 0, sizeof c->host);
    (void)gethostname(c->host, sizeof c->host - 1);
    if (snprintf(c->folder, sizeof c->folder, "%s" TRI_CLAIMS, path) >= PATH_MAX) return false;
    snprintf(c->name, sizeof c->name, "%s+%ld+%d", c->host, (long)getpid(), descriptor);
    snprintf(c->path, sizeof c->path, "%s/%s", c->folder, c->name);
    return true;
}

// Whether another host's process still runs cannot be known, so it is assumed to.
static bool is_dead(const claim *own, const char *name) {
    const size_t length = strlen(own->host);
    if (strncmp(name, own->host, length) != 0 || name[length] != '+') return false;
    const long process = strtol(name + length + 1, NULL, 10);
    return process > 0 && kill((pid_t)process, 0) != 0 && errno == ESRCH;
}

static int check_other_claim(void *context, const char *name) {
    const claim *own = context;
    if (name[0] == '.' || strcmp(name, own->name) == 0) return 0;
    if (!is_dead(own, name)) return EWOULDBLOCK;
    char *stale = tri_format("%s/%s", own->folder, name);
    if (stale) unlink(stale);
    free(stale);
    return 0;
}

static int create_claim(const claim *own) {
    for (;;) {
        if (mkdir(own->folder, 0777) != 0 && errno != EEXIST) return errno;
        const int file = open(own->path, O_WRONLY | O_CREAT | O_CLOEXEC | O_NOFOLLOW, 0666);
        if (file >= 0) return close(file) == 0 ? 0 : errno;
        // The last holder may have removed the folder between the two calls.
        if (errno != ENOENT || tri_file_is_link(own->folder)) return errno;
    }
}

static void remove_claim(const claim *own) {
    if (unlink(own->path) == 0) rmdir(own->folder);
}

// 0 or an errno value: EWOULDBLOCK when another process has the claim.
static int take_claim(const char *path, int descriptor) {
    claim own;
    if (!describe(&own, path, descriptor)) return ENAMETOOLONG;
    int cause = create_claim(&own);
    if (cause == 0) cause = tri_system_list(own.folder, check_other_claim, &own);
    if (cause != 0) remove_claim(&own);
    return cause;
}

// Does nothing if there is no such claim.
static void release_claim(const char *path, int descriptor) {
    claim own;
    if (describe(&own, path, descriptor)) remove_claim(&own);
}

// ---- Locked files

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
    while ((cause = take_claim(path, descriptor)) == EWOULDBLOCK && wait)
        tri_sleep(CLAIM_RETRY_SECONDS);
    return cause;
}

static void unlock_and_close(int descriptor, const char *path) {
    release_claim(path, descriptor);
    close(descriptor);
}

int tri_system_open_locked(const char *path, bool wait, tri_locked_file *file) {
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

void tri_system_discard(tri_locked_file file, const char *path) {
    if (still_named((int)file, path)) unlink(path);
    unlock_and_close((int)file, path);
}

int tri_system_close_locked(tri_locked_file file, const char *path) {
    const int cause = tri_posix_sync((int)file) ? 0 : failure();
    unlock_and_close((int)file, path);
    return cause;
}

int tri_system_truncate(tri_locked_file file, uint64_t size) {
    return ftruncate((int)file, (off_t)size) == 0 ? 0 : failure();
}

int tri_system_write(tri_locked_file file, uint64_t offset, const uint8_t *bytes, size_t size) {
    for (size_t done = 0; done < size;) {
        const ssize_t count = pwrite((int)file, bytes + done, size - done, (off_t)(offset + done));
        if (count < 0 && errno == EINTR) continue;
        if (count <= 0) return count ? failure() : ENOSPC;
        done += (size_t)count;
    }
    return 0;
}

int tri_system_publish(tri_locked_file file, const char *from, const char *to, const char *folder) {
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
