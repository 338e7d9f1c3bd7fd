// Locks, and the atomic output whose unfinished file is one.
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/memory.h"
#include "base/size.h"
#include "os/file.h"
#include "os/path.h"

// Aligned writes of this size let the page cache keep the file in huge pages.
enum { BLOCK = 4 << 20 };

struct tri_lock {
    int descriptor;
    char path[];
};

struct tri_output {
    char *path, *folder;
    tri_lock *partial;
    uint64_t flushed;
    size_t pending;
    uint8_t *block;
};

static tritium_status cannot_write(const char *path, int cause, tritium_error *error) {
    const bool full = cause == ENOSPC || cause == EDQUOT || cause == EFBIG;
    return TRI_FAIL(error, TRITIUM_IO_ERROR, "cannot write %s: %s%s", path, strerror(cause),
                    full ? "; free some space, or write to another disk" : "");
}

static bool still_named(int descriptor, const char *path) {
    struct stat held, named;
    return fstat(descriptor, &held) == 0 && lstat(path, &named) == 0 &&
           held.st_dev == named.st_dev && held.st_ino == named.st_ino;
}

// A descriptor, or -1 and errno.
static int open_locked(const char *path, bool wait) {
    for (;;) {
        const int descriptor = open(path, O_RDWR | O_CREAT | O_CLOEXEC | O_NOFOLLOW, 0666);
        if (descriptor < 0) return -1;
        const int cause = flock(descriptor, wait ? LOCK_EX : LOCK_EX | LOCK_NB) == 0 ? 0 : errno;
        // The last holder may have removed or renamed the file between the two calls.
        if (!cause && still_named(descriptor, path)) return descriptor;
        close(descriptor);
        errno = cause;
        if (cause && cause != EINTR) return -1;
    }
}

tritium_status tri_lock_acquire(const char *path, bool wait, tri_lock **lock,
                                tritium_error *error) {
    const size_t size = strlen(path) + 1;
    *lock = tri_alloc(1, sizeof(tri_lock) + size);
    if (!*lock) return TRI_NO_MEMORY(error, "a lock");
    memcpy((*lock)->path, path, size);
    (*lock)->descriptor = open_locked(path, wait);
    if ((*lock)->descriptor >= 0) return TRITIUM_OK;

    const int cause = errno;
    free(*lock);
    *lock = NULL;
    return cause == EWOULDBLOCK ? TRITIUM_OK : cannot_write(path, cause, error);
}

void tri_lock_release(tri_lock *lock) {
    if (!lock) return;
    if (still_named(lock->descriptor, lock->path)) unlink(lock->path);
    close(lock->descriptor);
    free(lock);
}

static tritium_status begin_output(tri_output *output, const char *path, tritium_error *error) {
    output->path = tri_copy_string(path, strlen(path));
    output->folder = tri_path_parent(path);
    output->block = tri_alloc(1, BLOCK);
    if (!output->path || !output->folder || !output->block) return TRI_NO_MEMORY(error, "a file");
    if (tri_file_stat(output->folder).kind != TRI_FOLDER)
        return TRI_FAIL(error, TRITIUM_IO_ERROR, "cannot write %s: there is no folder %s", path,
                        output->folder);

    tri_buffer partial = {0};
    tri_buffer_printf(&partial, "%s.partial", path);
    char *name = tri_buffer_take(&partial);
    if (!name) return TRI_NO_MEMORY(error, "a path");
    const tritium_status status = tri_lock_acquire(name, false, &output->partial, error);
    free(name);
    TRI_TRY(status);
    if (!output->partial)
        return TRI_FAIL(error, TRITIUM_IO_ERROR,
                        "%s is already being written; wait for that, or choose another name", path);
    if (ftruncate(output->partial->descriptor, 0) != 0) return cannot_write(path, errno, error);
    return TRITIUM_OK;
}

static void free_output(tri_output *output) {
    tri_lock_release(output->partial);
    free(output->block);
    free(output->folder);
    free(output->path);
    free(output);
}

tritium_status tri_output_open(const char *path, tri_output **output, tritium_error *error) {
    *output = NULL;
    const tri_file_kind kind = tri_file_stat(path).kind;
    if (kind == TRI_FOLDER || kind == TRI_SPECIAL || !*tri_path_name(path))
        return TRI_FAIL(error, TRITIUM_IO_ERROR, "cannot write %s: it is %s; name a file", path,
                        kind == TRI_SPECIAL ? "a pipe or a device" : "a folder");
    tri_output *fresh = tri_alloc(1, sizeof *fresh);
    if (!fresh) return TRI_NO_MEMORY(error, "a file");
    const tritium_status status = begin_output(fresh, path, error);
    if (status == TRITIUM_OK)
        *output = fresh;
    else
        free_output(fresh);
    return status;
}

static tritium_status write_at(const tri_output *output, uint64_t offset, const uint8_t *bytes,
                               size_t size, tritium_error *error) {
    for (size_t done = 0; done < size;) {
        const ssize_t count =
            pwrite(output->partial->descriptor, bytes + done, size - done, (off_t)(offset + done));
        if (count < 0 && errno == EINTR) continue;
        if (count <= 0) return cannot_write(output->path, count ? errno : ENOSPC, error);
        done += (size_t)count;
    }
    return TRITIUM_OK;
}

static tritium_status flush(tri_output *output, tritium_error *error) {
    TRI_TRY(write_at(output, output->flushed, output->block, output->pending, error));
#ifdef SYNC_FILE_RANGE_WRITE
    // Keeps the disk busy meanwhile, so that the final sync has little left to wait for.
    sync_file_range(output->partial->descriptor, (off_t)output->flushed, (off_t)output->pending,
                    SYNC_FILE_RANGE_WRITE);
#endif
    output->flushed += output->pending;
    output->pending = 0;
    return TRITIUM_OK;
}

// Appends zeros when `bytes` is NULL.
static tritium_status append(tri_output *output, const uint8_t *bytes, size_t size,
                             tritium_error *error) {
    for (size_t done = 0; done < size;) {
        const size_t step = tri_min(size - done, BLOCK - output->pending);
        if (bytes)
            memcpy(output->block + output->pending, bytes + done, step);
        else
            memset(output->block + output->pending, 0, step);
        output->pending += step;
        done += step;
        if (output->pending == BLOCK) TRI_TRY(flush(output, error));
    }
    return TRITIUM_OK;
}

tritium_status tri_output_write(tri_output *output, const void *bytes, size_t size,
                                tritium_error *error) {
    return append(output, bytes, size, error);
}

tritium_status tri_output_zeros(tri_output *output, size_t size, tritium_error *error) {
    return append(output, NULL, size, error);
}

uint64_t tri_output_size(const tri_output *output) {
    return output->flushed + output->pending;
}

tritium_status tri_output_patch(tri_output *output, uint64_t offset, const void *bytes, size_t size,
                                tritium_error *error) {
    TRI_TRY(flush(output, error));
    return write_at(output, offset, bytes, size, error);
}

static tritium_status commit(tri_output *output, tritium_error *error) {
    TRI_TRY(flush(output, error));
    if (fsync(output->partial->descriptor) != 0) return cannot_write(output->path, errno, error);
    TRI_TRY(tri_file_rename(output->partial->path, output->path, error));

    // Makes the new name last too. Some file systems cannot, and the file is whole either way.
    const int folder = open(output->folder, O_RDONLY | O_CLOEXEC);
    if (folder >= 0) {
        fsync(folder);
        close(folder);
    }
    return TRITIUM_OK;
}

tritium_status tri_output_close(tri_output *output, tritium_status status, tritium_error *error) {
    if (!output) return status;
    if (status == TRITIUM_OK) status = commit(output, error);
    free_output(output);
    return status;
}

tritium_status tri_file_write(const char *path, const void *bytes, size_t size,
                              tritium_error *error) {
    tri_output *output;
    TRI_TRY(tri_output_open(path, &output, error));
    return tri_output_close(output, tri_output_write(output, bytes, size, error), error);
}
