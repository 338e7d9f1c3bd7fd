// Files that only one process may write: lock files, atomic outputs and journals.
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/size.h"
#include "base/string.h"
#include "os/file.h"
#include "os/path.h"
#include "os/system.h"

// Aligned writes of this size let the page cache keep the file in huge pages.
enum { BLOCK = 4 << 20 };

struct tri_lock {
    tri_locked_file file;
    char path[];
};

struct tri_output {
    char *path, *folder;
    tri_lock *partial;
    uint64_t flushed;
    size_t pending;
    uint8_t *block;
};

struct tri_journal {
    tri_lock *held;
    uint64_t size;
};

static tritium_status status_of(int cause, const char *path, tritium_error *error) {
    if (cause == 0) return TRITIUM_OK;
    if (cause == ENOMEM) return TRI_NO_MEMORY(error, path);
    const char *advice = "";
    if (cause == ENOSPC || cause == EFBIG) advice = "; free some space, or write to another disk";
    if (cause == EBUSY) advice = "; close the programs that have it open, or choose another name";
    return TRI_FAIL(error, TRITIUM_IO_ERROR, "cannot write %s: %s%s", path, strerror(cause),
                    advice);
}

tritium_status tri_lock_acquire(const char *path, bool wait, tri_lock **lock,
                                tritium_error *error) {
    const size_t size = strlen(path) + 1;
    *lock = tri_alloc(1, sizeof(tri_lock) + size);
    if (!*lock) return TRI_NO_MEMORY(error, "a lock");
    memcpy((*lock)->path, path, size);
    const int cause = tri_system_open_locked(path, wait, &(*lock)->file);
    if (cause == 0) return TRITIUM_OK;
    free(*lock);
    *lock = NULL;
    return cause == EWOULDBLOCK ? TRITIUM_OK : status_of(cause, path, error);
}

void tri_lock_release(tri_lock *lock) {
    if (!lock) return;
    tri_system_discard(lock->file, lock->path);
    free(lock);
}

static tritium_status refuse_second_writer(const char *path, const char *held,
                                           tritium_error *error) {
    char *claims = tri_format("%s" TRI_CLAIMS, held);
    const bool claimed = claims && tri_file_stat(claims).kind == TRI_FOLDER;
    tri_error_set(error, TRITIUM_IO_ERROR,
                  "%s is already being written; wait for that, or choose another name%s%s", path,
                  claimed ? ". If no machine is writing it, remove " : "", claimed ? claims : "");
    free(claims);
    return TRITIUM_IO_ERROR;
}

static tritium_status require_file(const char *path, tritium_error *error) {
    const tri_file_kind kind = tri_file_stat(path).kind;
    if (kind != TRI_FOLDER && kind != TRI_SPECIAL && *tri_path_name(path)) return TRITIUM_OK;
    return TRI_FAIL(error, TRITIUM_IO_ERROR, "cannot write %s: it is %s; name a file", path,
                    kind == TRI_SPECIAL ? "a pipe or a device" : "a folder");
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
    tritium_status status = tri_lock_acquire(name, false, &output->partial, error);
    if (status == TRITIUM_OK && !output->partial) status = refuse_second_writer(path, name, error);
    free(name);
    TRI_TRY(status);
    return status_of(tri_system_truncate(output->partial->file, 0), path, error);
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
    TRI_TRY(require_file(path, error));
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
    return status_of(tri_system_write(output->partial->file, offset, bytes, size), output->path,
                     error);
}

static tritium_status flush(tri_output *output, tritium_error *error) {
    TRI_TRY(write_at(output, output->flushed, output->block, output->pending, error));
    // Keeps the disk busy meanwhile, so that the final sync has little left to wait for.
    tri_system_write_back(output->partial->file, output->flushed, output->pending);
    output->flushed += output->pending;
    output->pending = 0;
    return TRITIUM_OK;
}

// Appends zeros when `bytes` is NULL.
static tritium_status append(tri_output *output, const uint8_t *bytes, size_t size,
                             tritium_error *error) {
    for (size_t done = 0; done < size;) {
        const size_t count = tri_min(size - done, BLOCK - output->pending);
        if (bytes)
            memcpy(output->block + output->pending, bytes + done, count);
        else
            memset(output->block + output->pending, 0, count);
        output->pending += count;
        done += count;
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
    const tri_lock *partial = output->partial;
    return status_of(tri_system_publish(partial->file, partial->path, output->path, output->folder),
                     output->path, error);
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

// Locking does not follow links, so a link is resolved first.
static tritium_status lock_target(const char *path, tri_lock **held, tritium_error *error) {
    char *target = NULL;
    if (tri_file_stat(path).kind == TRI_REGULAR) TRI_TRY(tri_path_resolve(path, &target, error));
    const char *name = target ? target : path;
    tritium_status status = tri_lock_acquire(name, false, held, error);
    if (status == TRITIUM_OK && !*held) status = refuse_second_writer(path, name, error);
    free(target);
    return status;
}

tritium_status tri_journal_open(const char *path, tri_journal **journal, tritium_error *error) {
    *journal = NULL;
    TRI_TRY(require_file(path, error));
    tri_journal *fresh = tri_alloc(1, sizeof *fresh);
    if (!fresh) return TRI_NO_MEMORY(error, "a file");
    const tritium_status status = lock_target(path, &fresh->held, error);
    if (status != TRITIUM_OK) {
        free(fresh);
        return status;
    }
    fresh->size = tri_file_stat(path).size;
    *journal = fresh;
    return TRITIUM_OK;
}

tritium_status tri_journal_keep(tri_journal *journal, uint64_t size, tritium_error *error) {
    if (size == journal->size) return TRITIUM_OK;
    journal->size = size;
    return status_of(tri_system_truncate(journal->held->file, size), journal->held->path, error);
}

tritium_status tri_journal_append(tri_journal *journal, const void *bytes, size_t size,
                                  tritium_error *error) {
    TRI_TRY(status_of(tri_system_write(journal->held->file, journal->size, bytes, size),
                      journal->held->path, error));
    journal->size += size;
    return TRITIUM_OK;
}

tritium_status tri_journal_close(tri_journal *journal, tritium_status status,
                                 tritium_error *error) {
    if (!journal) return status;
    const int cause = tri_system_close_locked(journal->held->file, journal->held->path);
    if (status == TRITIUM_OK) status = status_of(cause, journal->held->path, error);
    free(journal->held);
    free(journal);
    return status;
}
