#include "os/file.h"

#include <dirent.h>
#include <errno.h>
#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "base/memory.h"
#include "os/mapping.h"

static tritium_status system_failure(const char *verb, const char *path, tritium_error *error) {
    if (errno == ENOMEM) return TRI_NO_MEMORY(error, path);
    return TRI_FAIL(error, TRITIUM_IO_ERROR, "cannot %s %s: %s", verb, path, strerror(errno));
}

tri_file_info tri_file_stat(const char *path) {
    struct stat status;
    if (stat(path, &status) != 0) return (tri_file_info){.kind = TRI_MISSING};
    tri_file_info info = {.kind = TRI_SPECIAL, .size = (uint64_t)status.st_size};
    if (S_ISREG(status.st_mode)) info.kind = TRI_REGULAR;
    if (S_ISDIR(status.st_mode)) info.kind = TRI_FOLDER;
    info.modified_ns =
        (int64_t)((uint64_t)status.st_mtim.tv_sec * 1000000000 + (uint64_t)status.st_mtim.tv_nsec);
    return info;
}

bool tri_file_same(const char *a, const char *b) {
    struct stat first, second;
    return stat(a, &first) == 0 && stat(b, &second) == 0 && first.st_dev == second.st_dev &&
           first.st_ino == second.st_ino;
}

tritium_status tri_file_read(const char *path, size_t limit, tri_buffer *contents,
                             tritium_error *error) {
    tri_mapping file;
    TRI_TRY(tri_mapping_open(path, &file, error));
    const size_t size = file.size;
    if (size <= limit) tri_buffer_append(contents, size ? (const char *)file.data : "", size);
    tri_mapping_close(&file);
    if (size > limit)
        return TRI_FAIL(error, TRITIUM_BAD_FILE, "%s has %zu bytes, and the limit is %zu", path,
                        size, limit);
    return contents->failed ? TRI_NO_MEMORY(error, path) : TRITIUM_OK;
}

tritium_status tri_file_rename(const char *from, const char *to, tritium_error *error) {
    if (rename(from, to) == 0) return TRITIUM_OK;
    return TRI_FAIL(error, TRITIUM_IO_ERROR, "cannot rename %s to %s: %s", from, to,
                    strerror(errno));
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *walk) {
    (void)status, (void)kind, (void)walk;
    return remove(path) == 0 || errno == ENOENT ? 0 : errno;
}

tritium_status tri_file_remove(const char *path, tritium_error *error) {
    enum { OPEN_FOLDERS = 16 };
    const int result = nftw(path, remove_entry, OPEN_FOLDERS, FTW_DEPTH | FTW_PHYS);
    if (result == 0 || (result < 0 && errno == ENOENT)) return TRITIUM_OK;
    if (result > 0) errno = result;
    return system_failure("remove", path, error);
}

static tritium_status make_one_folder(const char *path, tritium_error *error) {
    if (mkdir(path, 0777) == 0) return TRITIUM_OK;
    const int cause = errno;
    if (tri_file_stat(path).kind == TRI_FOLDER) return TRITIUM_OK;
    errno = cause;
    return system_failure("make the folder", path, error);
}

tritium_status tri_folder_make(const char *path, tritium_error *error) {
    char *prefix = tri_copy_string(path, strlen(path));
    if (!prefix) return TRI_NO_MEMORY(error, "a path");
    tritium_status status = TRITIUM_OK;
    for (char *end = prefix; *end && status == TRITIUM_OK; end++) {
        if (*end != '/' || end == prefix) continue;
        *end = '\0';
        status = make_one_folder(prefix, error);
        *end = '/';
    }
    free(prefix);
    return status == TRITIUM_OK ? make_one_folder(path, error) : status;
}

static bool add_name(tri_listing *listing, const char *name) {
    char **names = tri_resize(listing->names, listing->count + 1, sizeof *names);
    if (!names) return false;
    listing->names = names;
    names[listing->count] = tri_copy_string(name, strlen(name));
    return names[listing->count++] != NULL;
}

static tritium_status read_names(DIR *folder, const char *path, tri_listing *listing,
                                 tritium_error *error) {
    for (;;) {
        errno = 0;
        const struct dirent *entry = readdir(folder);
        if (!entry) return errno ? system_failure("list", path, error) : TRITIUM_OK;
        if (strcmp(entry->d_name, ".") == 0 || strcmp(entry->d_name, "..") == 0) continue;
        if (!add_name(listing, entry->d_name)) return TRI_NO_MEMORY(error, "a folder's names");
    }
}

static int compare_names(const void *a, const void *b) {
    return strcmp(*(char *const *)a, *(char *const *)b);
}

tritium_status tri_folder_list(const char *path, tri_listing *listing, tritium_error *error) {
    *listing = (tri_listing){0};
    DIR *folder = opendir(path);
    if (!folder) return errno == ENOENT ? TRITIUM_OK : system_failure("list", path, error);
    const tritium_status status = read_names(folder, path, listing, error);
    closedir(folder);
    if (status != TRITIUM_OK) tri_listing_free(listing);
    if (listing->count) qsort(listing->names, listing->count, sizeof(char *), compare_names);
    return status;
}

void tri_listing_free(tri_listing *listing) {
    for (size_t i = 0; i < listing->count; i++) free(listing->names[i]);
    free(listing->names);
    *listing = (tri_listing){0};
}
