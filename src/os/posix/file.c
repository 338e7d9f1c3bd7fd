#include "os/file.h"

#include <dirent.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "base/error.h"
#include "os/posix/posix.h"
#include "os/system.h"

const char tri_path_separators[] = "/";

static int64_t nanoseconds(struct timespec time) {
    return (int64_t)((uint64_t)time.tv_sec * 1000000000 + (uint64_t)time.tv_nsec);
}

tri_file_info tri_posix_file_info(const struct stat *status) {
    tri_file_info info = {.kind = TRI_SPECIAL,
                          .size = (uint64_t)status->st_size,
                          .modified_ns = nanoseconds(tri_posix_modified(status)),
                          .status_changed_ns = nanoseconds(tri_posix_status_changed(status)),
                          .inode = (uint64_t)status->st_ino};
    if (S_ISREG(status->st_mode)) info.kind = TRI_REGULAR;
    if (S_ISDIR(status->st_mode)) info.kind = TRI_FOLDER;
    return info;
}

tri_file_info tri_file_stat(const char *path) {
    struct stat status;
    if (stat(path, &status) != 0) return (tri_file_info){.kind = TRI_MISSING};
    return tri_posix_file_info(&status);
}

bool tri_file_is_link(const char *path) {
    struct stat status;
    return lstat(path, &status) == 0 && S_ISLNK(status.st_mode);
}

bool tri_file_same(const char *a, const char *b) {
    struct stat first, second;
    return stat(a, &first) == 0 && stat(b, &second) == 0 && first.st_dev == second.st_dev &&
           first.st_ino == second.st_ino;
}

int tri_system_resolve(const char *path, char **resolved) {
    *resolved = realpath(path, NULL);
    return *resolved ? 0 : errno;
}

int tri_system_rename(const char *from, const char *to) {
    return rename(from, to) == 0 ? 0 : errno;
}

int tri_system_remove(const char *path) {
    if (remove(path) == 0) return 0;
    return errno == EEXIST ? ENOTEMPTY : errno;
}

int tri_system_make_folder(const char *path) {
    return mkdir(path, 0777) == 0 ? 0 : errno;
}

int tri_system_list(const char *path, int (*add)(void *context, const char *name), void *context) {
    DIR *folder = opendir(path);
    if (!folder) return errno;
    int cause;
    const struct dirent *entry;
    do {
        errno = 0;
        entry = readdir(folder);
        cause = entry ? add(context, entry->d_name) : errno;
    } while (entry && cause == 0);
    closedir(folder);
    return cause;
}

tritium_status tri_link_make(const char *target, const char *path, tritium_error *error) {
    if (symlink(target, path) == 0) return TRITIUM_OK;
    return TRI_FAIL(error, TRITIUM_IO_ERROR, "cannot make the link %s: %s", path, strerror(errno));
}

// Some network and FUSE file systems report no blocks at all.
uint64_t tri_disk_free(const char *path) {
    struct statvfs disk;
    if (statvfs(path, &disk) != 0 || disk.f_blocks == 0) return UINT64_MAX;
    return (uint64_t)disk.f_bavail * disk.f_frsize;
}
