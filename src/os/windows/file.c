#include "os/file.h"

#include <errno.h>
#include <stdlib.h>

#include "base/memory.h"
#include "os/path.h"
#include "os/system.h"
#include "os/windows/win32.h"

const char tri_path_separators[] = "/\\";

static tri_file_kind examine(const char *path, BY_HANDLE_FILE_INFORMATION *facts) {
    *facts = (BY_HANDLE_FILE_INFORMATION){0};
    HANDLE handle;
    if (tri_win32_open(path, FILE_READ_ATTRIBUTES, &handle) != 0) return TRI_MISSING;
    tri_file_kind kind = TRI_SPECIAL;
    if (GetFileType(handle) == FILE_TYPE_DISK && GetFileInformationByHandle(handle, facts))
        kind = facts->dwFileAttributes & FILE_ATTRIBUTE_DIRECTORY ? TRI_FOLDER : TRI_REGULAR;
    CloseHandle(handle);
    return kind;
}

static uint64_t join_halves(DWORD high, DWORD low) {
    return (uint64_t)high << 32 | low;
}

static int64_t nanoseconds(FILETIME time) {
    static const uint64_t TICKS_TO_1970 = 116444736000000000; // of 100 ns, from 1601
    return (int64_t)((join_halves(time.dwHighDateTime, time.dwLowDateTime) - TICKS_TO_1970) * 100);
}

static tri_file_info describe(tri_file_kind kind, const BY_HANDLE_FILE_INFORMATION *facts) {
    if (kind == TRI_MISSING || kind == TRI_SPECIAL) return (tri_file_info){.kind = kind};
    return (tri_file_info){.kind = kind,
                           .size = join_halves(facts->nFileSizeHigh, facts->nFileSizeLow),
                           .modified_ns = nanoseconds(facts->ftLastWriteTime),
                           .status_changed_ns = nanoseconds(facts->ftCreationTime),
                           .inode = join_halves(facts->nFileIndexHigh, facts->nFileIndexLow)};
}

tri_file_info tri_file_stat(const char *path) {
    BY_HANDLE_FILE_INFORMATION facts;
    const tri_file_kind kind = examine(path, &facts);
    return describe(kind, &facts);
}

tri_file_info tri_mapping_stat(const tri_mapping *mapping) {
    BY_HANDLE_FILE_INFORMATION facts;
    const bool known = GetFileInformationByHandle((HANDLE)mapping->file, &facts);
    return describe(known ? TRI_REGULAR : TRI_MISSING, &facts);
}

bool tri_file_is_link(const char *path) {
    wchar_t *wide;
    if (tri_win32_path(path, &wide) != 0) return false;
    const DWORD attributes = GetFileAttributesW(wide);
    free(wide);
    return attributes != INVALID_FILE_ATTRIBUTES && (attributes & FILE_ATTRIBUTE_REPARSE_POINT);
}

bool tri_file_same(const char *a, const char *b) {
    BY_HANDLE_FILE_INFORMATION first, second;
    const tri_file_kind kind = examine(a, &first);
    return (kind == TRI_REGULAR || kind == TRI_FOLDER) && examine(b, &second) == kind &&
           first.dwVolumeSerialNumber == second.dwVolumeSerialNumber &&
           first.nFileIndexHigh == second.nFileIndexHigh &&
           first.nFileIndexLow == second.nFileIndexLow;
}

// Windows answers \\?\C:\a or \\?\UNC\host\a, after which '/' would no longer be a separator.
static const wchar_t *without_prefix(wchar_t *path) {
    if (wcsncmp(path, L"\\\\?\\UNC\\", 8) != 0) return path + 4;
    path[6] = L'\\';
    return path + 6;
}

static int final_path(HANDLE handle, char **resolved) {
    const DWORD size = GetFinalPathNameByHandleW(handle, NULL, 0, VOLUME_NAME_DOS);
    if (size == 0) return tri_win32_failure();
    wchar_t *wide = tri_alloc((size_t)size + 1, sizeof *wide);
    if (!wide) return ENOMEM;
    const DWORD length = GetFinalPathNameByHandleW(handle, wide, size + 1, VOLUME_NAME_DOS);
    const int cause =
        length > 4 && length <= size ? tri_win32_utf8(without_prefix(wide), resolved) : EIO;
    free(wide);
    return cause;
}

int tri_system_resolve(const char *path, char **resolved) {
    *resolved = NULL;
    HANDLE handle;
    int cause = tri_win32_open(path, FILE_READ_ATTRIBUTES, &handle);
    if (cause != 0) return cause;
    cause = final_path(handle, resolved);
    CloseHandle(handle);
    return cause;
}

int tri_system_rename(const char *from, const char *to) {
    HANDLE handle;
    int cause = tri_win32_open(from, DELETE, &handle);
    if (cause != 0) return cause;
    cause = tri_win32_rename(handle, to);
    CloseHandle(handle);
    return cause;
}

static int with_path(const char *path, bool (*act)(const wchar_t *path)) {
    wchar_t *wide;
    int cause = tri_win32_path(path, &wide);
    if (cause == 0 && !act(wide)) cause = tri_win32_failure();
    free(wide);
    return cause;
}

// A link to a folder counts as a folder here, and only the link goes.
static bool remove_entry(const wchar_t *path) {
    const DWORD attributes = GetFileAttributesW(path);
    if (attributes == INVALID_FILE_ATTRIBUTES) return false;
    return attributes & FILE_ATTRIBUTE_DIRECTORY ? RemoveDirectoryW(path) : DeleteFileW(path);
}

int tri_system_remove(const char *path) {
    return with_path(path, remove_entry);
}

static bool make_folder(const wchar_t *path) {
    return CreateDirectoryW(path, NULL);
}

int tri_system_make_folder(const char *path) {
    return with_path(path, make_folder);
}

static int list_matches(const wchar_t *pattern, int (*add)(void *context, const char *name),
                        void *context) {
    WIN32_FIND_DATAW entry;
    HANDLE search = FindFirstFileW(pattern, &entry);
    if (search == INVALID_HANDLE_VALUE) return tri_win32_failure();
    int cause;
    do {
        char *name;
        cause = tri_win32_utf8(entry.cFileName, &name);
        if (cause == 0) cause = add(context, name);
        free(name);
    } while (cause == 0 && FindNextFileW(search, &entry));
    if (cause == 0 && GetLastError() != ERROR_NO_MORE_FILES) cause = tri_win32_failure();
    FindClose(search);
    return cause;
}

int tri_system_list(const char *path, int (*add)(void *context, const char *name), void *context) {
    char *pattern = tri_path_join(path, "*");
    wchar_t *wide = NULL;
    int cause = pattern ? tri_win32_path(pattern, &wide) : ENOMEM;
    if (cause == 0) cause = list_matches(wide, add, context);
    free(wide);
    free(pattern);
    return cause;
}
