#include "os/windows/win32.h"

#include <errno.h>
#include <stdlib.h>
#include <wchar.h>

#include "base/memory.h"

int tri_win32_failure(void) {
    switch (GetLastError()) {
    case ERROR_FILE_NOT_FOUND:
    case ERROR_PATH_NOT_FOUND:
    case ERROR_INVALID_DRIVE:
    case ERROR_BAD_NETPATH:
    case ERROR_BAD_NET_NAME: return ENOENT;
    case ERROR_ACCESS_DENIED: return EACCES;
    case ERROR_SHARING_VIOLATION:
    case ERROR_LOCK_VIOLATION:
    case ERROR_USER_MAPPED_FILE: return EBUSY;
    case ERROR_FILE_EXISTS:
    case ERROR_ALREADY_EXISTS: return EEXIST;
    case ERROR_DIR_NOT_EMPTY: return ENOTEMPTY;
    case ERROR_DIRECTORY: return ENOTDIR;
    case ERROR_DISK_FULL:
    case ERROR_HANDLE_DISK_FULL: return ENOSPC;
    case ERROR_NOT_ENOUGH_MEMORY:
    case ERROR_OUTOFMEMORY:
    case ERROR_COMMITMENT_LIMIT: return ENOMEM;
    case ERROR_TOO_MANY_OPEN_FILES: return EMFILE;
    case ERROR_WRITE_PROTECT: return EROFS;
    case ERROR_NOT_SAME_DEVICE: return EXDEV;
    case ERROR_FILENAME_EXCED_RANGE: return ENAMETOOLONG;
    case ERROR_NO_UNICODE_TRANSLATION: return EILSEQ;
    case ERROR_INVALID_NAME:
    case ERROR_BAD_PATHNAME: return EINVAL;
    default: return EIO;
    }
}

// C:\a becomes \\?\C:\a, and \\host\a becomes \\?\UNC\host\a. There is room for that.
static void lift_length_limit(wchar_t *path) {
    if (wcsncmp(path, L"\\\\?\\", 4) == 0 || wcsncmp(path, L"\\\\.\\", 4) == 0) return;
    const bool remote = path[0] == L'\\';
    const wchar_t *prefix = remote ? L"\\\\?\\UNC" : L"\\\\?\\";
    wmemmove(path + wcslen(prefix), path + remote, wcslen(path + remote) + 1);
    wmemcpy(path, prefix, wcslen(prefix));
}

static int make_absolute(const wchar_t *path, wchar_t **absolute) {
    enum { PREFIX_ROOM = 8, LONGEST_FOLDER = MAX_PATH - 12 };
    const DWORD size = GetFullPathNameW(path, 0, NULL, NULL);
    if (size == 0) return tri_win32_failure();
    *absolute = tri_alloc((size_t)size + PREFIX_ROOM, sizeof **absolute);
    if (!*absolute) return ENOMEM;
    if (GetFullPathNameW(path, size, *absolute, NULL) >= LONGEST_FOLDER)
        lift_length_limit(*absolute);
    return 0;
}

int tri_win32_path(const char *path, wchar_t **wide) {
    *wide = NULL;
    if (!*path) return ENOENT;
    const int size = MultiByteToWideChar(CP_UTF8, MB_ERR_INVALID_CHARS, path, -1, NULL, 0);
    if (size == 0) return tri_win32_failure();
    wchar_t *given = tri_alloc((size_t)size, sizeof *given);
    if (!given) return ENOMEM;
    MultiByteToWideChar(CP_UTF8, 0, path, -1, given, size);
    const int cause = make_absolute(given, wide);
    free(given);
    return cause;
}

int tri_win32_utf8(const wchar_t *wide, char **text) {
    const int size = WideCharToMultiByte(CP_UTF8, 0, wide, -1, NULL, 0, NULL, NULL);
    *text = tri_alloc((size_t)size, 1);
    if (!*text) return ENOMEM;
    WideCharToMultiByte(CP_UTF8, 0, wide, -1, *text, size, NULL, NULL);
    return 0;
}

int tri_win32_open(const char *path, DWORD access, HANDLE *handle) {
    wchar_t *wide;
    int cause = tri_win32_path(path, &wide);
    if (cause != 0) return cause;
    *handle = CreateFileW(wide, access, FILE_SHARE_READ | FILE_SHARE_WRITE | FILE_SHARE_DELETE,
                          NULL, OPEN_EXISTING, FILE_FLAG_BACKUP_SEMANTICS, NULL);
    if (*handle == INVALID_HANDLE_VALUE) cause = tri_win32_failure();
    free(wide);
    return cause;
}

// POSIX semantics replace a file that is still open, but not every file system has them.
static int rename_to(HANDLE handle, const wchar_t *to) {
    enum { RENAME_INFO_EX = 22, REPLACE_IF_EXISTS = 1, POSIX_SEMANTICS = 2 }; // not in MinGW 10
    const DWORD flags = REPLACE_IF_EXISTS | POSIX_SEMANTICS;
    const DWORD name_bytes = (DWORD)(wcslen(to) * sizeof *to);
    const DWORD size = (DWORD)sizeof(FILE_RENAME_INFO) + name_bytes;
    FILE_RENAME_INFO *request = tri_alloc(1, size);
    if (!request) return ENOMEM;
    request->FileNameLength = name_bytes;
    memcpy((char *)request + offsetof(FILE_RENAME_INFO, FileName), to, name_bytes);

    memcpy(request, &flags, sizeof flags);
    bool moved = SetFileInformationByHandle(handle, (FILE_INFO_BY_HANDLE_CLASS)RENAME_INFO_EX,
                                            request, size);
    request->ReplaceIfExists = TRUE;
    if (!moved) moved = SetFileInformationByHandle(handle, FileRenameInfo, request, size);
    const int cause = moved ? 0 : tri_win32_failure();
    free(request);
    return cause;
}

int tri_win32_rename(HANDLE handle, const char *to) {
    wchar_t *wide;
    int cause = tri_win32_path(to, &wide);
    if (cause == 0) cause = rename_to(handle, wide);
    // Windows says only "access denied" of a target that is open.
    if (cause == EACCES && !(GetFileAttributesW(wide) & FILE_ATTRIBUTE_READONLY)) cause = EBUSY;
    free(wide);
    return cause;
}
