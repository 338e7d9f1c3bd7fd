#include "model/integrity.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <xxhash.h>

#include "base/memory.h"
#include "base/string.h"
#include "os/path.h"

// A file below this size is checked within a millisecond or so, and so gets no marker.
enum { MARKED_SIZE = 4 << 20 };

// Below this size, starting threads takes longer than the check that they would share.
enum { THREADED_SIZE = 16 << 20 };

// A stamp is a hash of a file's header checksum, size, times and inode. It differs after any write
// to the file, and for any copy of it, even one with the same times.
static uint64_t stamp_of(const tri_trit *file, tri_file_info info) {
    const uint64_t facts[] = {file->checksum, info.size, (uint64_t)info.modified_ns,
                              (uint64_t)info.status_changed_ns, info.inode};
    return XXH3_64bits(facts, sizeof facts);
}

// ---- Markers: an empty file for each stamp that has passed every check ----

// NULL if the file gets none. Release with free.
static char *marker_path(const tri_trit *file, const char *folder) {
    if (!folder || !file->mapping.watched || file->size < MARKED_SIZE) return NULL;
    return tri_format("%s/%016llx", folder,
                      (unsigned long long)stamp_of(file, file->mapping.opened));
}

static void write_marker(const char *marker, const char *folder) {
    if (marker && tri_folder_make(folder, NULL) == TRITIUM_OK) tri_file_write(marker, "", 0, NULL);
}

static tritium_status read_weights(const tri_trit *file, const tritium_model_options *options,
                                   tritium_error *error) {
    tri_pool *pool = NULL;
    if (file->size >= THREADED_SIZE) TRI_TRY(tri_pool_create(options->threads, &pool, error));
    const tritium_status status = options->check_all
                                      ? tri_trit_check_beats_and_sums(file, pool, error)
                                      : tri_trit_check_beats(file, pool, error);
    tri_pool_destroy(pool);
    return status;
}

tritium_status tri_check_weights(const tri_trit *file, const tritium_model_options *options,
                                 tritium_error *error) {
    if (!options->check_all) return read_weights(file, options, error);
    char *marker = marker_path(file, options->checked_folder);
    tritium_status status = TRITIUM_OK;
    if (!marker || tri_file_stat(marker).kind != TRI_REGULAR) {
        status = read_weights(file, options, error);
        if (status == TRITIUM_OK && !tri_mapping_has_faulted(&file->mapping))
            write_marker(marker, options->checked_folder);
        // Most rows of the embedding will not be read again.
        if (file->mapping.watched && file->size >= MARKED_SIZE)
            tri_mapping_release(file->data, file->size);
    }
    free(marker);
    return status;
}

void tri_mark_checked(const char *path, const char *folder) {
    tri_trit file;
    if (!folder || tri_trit_open(path, false, &file, NULL) != TRITIUM_OK) return;
    char *marker = marker_path(&file, folder);
    write_marker(marker, folder);
    free(marker);
    tri_trit_close(&file);
}

// ---- The watch ----

struct tri_watch {
    const tri_trit *file;
    _Atomic uint64_t stamp; // the latest stamp at which the bytes were known to be unchanged
    atomic_bool changed, stopped;
};

tritium_status tri_watch_create(const tri_trit *file, tri_watch **watch, tritium_error *error) {
    *watch = tri_alloc(1, sizeof **watch);
    if (!*watch) return TRI_NO_MEMORY(error, "a model");
    (*watch)->file = file;
    atomic_init(&(*watch)->stamp, stamp_of(file, file->mapping.opened));
    return TRITIUM_OK;
}

// `touch`, `chmod`, `mv` and `rm` move a file's times too. So the bytes are compared with the
// checksums that were read at the open.
static bool has_same_bytes(const tri_trit *file, tri_file_info now) {
    if (now.kind != TRI_REGULAR || now.size != file->size) return false;
    if (file->version == 1 && file->checksum == 0)
        return now.modified_ns == file->mapping.opened.modified_ns;
    return tri_trit_check_sums(file, NULL, NULL, NULL) == TRITIUM_OK;
}

static bool has_changed(tri_watch *watch) {
    if (atomic_load(&watch->changed)) return true;
    const tri_file_info now = tri_mapping_stat(&watch->file->mapping);
    const uint64_t stamp = stamp_of(watch->file, now);
    // Read after the stamp, since the server lets a writer in as soon as it has stopped the watch.
    if (stamp == atomic_load(&watch->stamp) || atomic_load(&watch->stopped)) return false;
    if (has_same_bytes(watch->file, now))
        atomic_store(&watch->stamp, stamp);
    else
        atomic_store(&watch->changed, true);
    return atomic_load(&watch->changed);
}

tritium_status tri_watch_check(tri_watch *watch, tritium_error *error) {
    if (!watch || !has_changed(watch)) return TRITIUM_OK;
    // Only the name, since a server's clients may read this.
    return TRI_FAIL(error, TRITIUM_IO_ERROR,
                    "the file %s changed while the model was in use, or can no longer be read; "
                    "open it again. To replace a model in use, copy to a new name and rename that",
                    tri_path_name(watch->file->path));
}

tritium_status tri_watch_confirm(tri_watch *watch, tritium_status status, tritium_error *error) {
    TRI_TRY(tri_watch_check(watch, error));
    return status;
}

void tri_watch_stop(tri_watch *watch) {
    atomic_store(&watch->stopped, true);
}
