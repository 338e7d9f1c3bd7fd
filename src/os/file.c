#include "os/file.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "os/path.h"
#include "os/system.h"

static tritium_status status_of(int cause, const char *verb, const char *path,
                                tritium_error *error) {
    if (cause == 0) return TRITIUM_OK;
    if (cause == ENOMEM) return TRI_NO_MEMORY(error, path);
    return TRI_FAIL(error, TRITIUM_IO_ERROR, "cannot %s %s: %s", verb, path, strerror(cause));
}

bool tri_file_info_equal(tri_file_info a, tri_file_info b) {
    return a.kind == b.kind && a.size == b.size && a.modified_ns == b.modified_ns &&
           a.status_changed_ns == b.status_changed_ns;
}

tritium_status tri_file_changed(const char *path, tritium_error *error) {
    return TRI_FAIL(error, TRITIUM_IO_ERROR,
                    "the file %s changed while it was being read, or can no longer be read; try "
                    "again once nothing is writing it",
                    path);
}

tritium_status tri_file_read(const char *path, size_t limit, tri_buffer *contents,
                             tritium_error *error) {
    tri_mapping file;
    TRI_TRY(tri_mapping_open(path, &file, error));
    const tritium_status status = tri_mapping_copy(&file, path, limit, contents, error);
    tri_mapping_close(&file);
    return status;
}

tritium_status tri_file_rename(const char *from, const char *to, tritium_error *error) {
    const int cause = tri_system_rename(from, to);
    if (cause == 0) return TRITIUM_OK;
    return TRI_FAIL(error, TRITIUM_IO_ERROR, "cannot rename %s to %s: %s", from, to,
                    strerror(cause));
}

// NOLINTNEXTLINE(misc-no-recursion): no deeper than a path is long
tritium_status tri_file_remove(const char *path, tritium_error *error) {
    int cause = tri_system_remove(path);
    if (cause == ENOTEMPTY) {
        tri_listing listing;
        tritium_status status = tri_folder_list(path, &listing, error);
        for (size_t i = 0; i < listing.count && status == TRITIUM_OK; i++) {
            char *inside = tri_path_join(path, listing.names[i]);
            status =
                inside ? tri_file_remove(inside, error) : status_of(ENOMEM, "remove", path, error);
            free(inside);
        }
        tri_listing_free(&listing);
        TRI_TRY(status);
        cause = tri_system_remove(path);
    }
    return status_of(cause == ENOENT ? 0 : cause, "remove", path, error);
}

// NOLINTNEXTLINE(misc-no-recursion): each parent is shorter
tritium_status tri_folder_make(const char *path, tritium_error *error) {
    int cause = tri_system_make_folder(path);
    if (cause == ENOENT) {
        char *parent = tri_path_parent(path);
        if (!parent) return TRI_NO_MEMORY(error, "a path");
        const tritium_status status =
            strlen(parent) < strlen(path) ? tri_folder_make(parent, error) : TRITIUM_OK;
        free(parent);
        TRI_TRY(status);
        cause = tri_system_make_folder(path);
    }
    if (cause != 0 && tri_file_stat(path).kind == TRI_FOLDER) return TRITIUM_OK;
    return status_of(cause, "make the folder", path, error);
}

static int add_name(void *context, const char *name) {
    if (strcmp(name, ".") == 0 || strcmp(name, "..") == 0) return 0;
    tri_listing *listing = context;
    char **names = tri_resize(listing->names, listing->count + 1, sizeof *names);
    if (!names) return ENOMEM;
    listing->names = names;
    names[listing->count] = tri_copy_string(name, strlen(name));
    return names[listing->count++] ? 0 : ENOMEM;
}

static int compare_names(const void *a, const void *b) {
    return strcmp(*(char *const *)a, *(char *const *)b);
}

tritium_status tri_folder_list(const char *path, tri_listing *listing, tritium_error *error) {
    *listing = (tri_listing){0};
    const int cause = tri_system_list(path, add_name, listing);
    if (cause != 0) tri_listing_free(listing);
    if (listing->count) qsort(listing->names, listing->count, sizeof(char *), compare_names);
    return status_of(cause == ENOENT ? 0 : cause, "list", path, error);
}

void tri_listing_free(tri_listing *listing) {
    for (size_t i = 0; i < listing->count; i++) free(listing->names[i]);
    free(listing->names);
    *listing = (tri_listing){0};
}
