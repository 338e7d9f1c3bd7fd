// A locked file is one that is open for writing, and shared only for reading.
#include <errno.h>
#include <stdlib.h>

#include "base/size.h"
#include "os/clock.h"
#include "os/system.h"
#include "os/windows/win32.h"

static const double RETRY_SECONDS = 0.05; // Windows cannot wait for a file to be closed

static int try_to_lock(const wchar_t *path, tri_locked_file *file) {
    HANDLE handle = CreateFileW(path, GENERIC_READ | GENERIC_WRITE | DELETE, FILE_SHARE_READ, NULL,
                                OPEN_ALWAYS, FILE_FLAG_OPEN_REPARSE_POINT, NULL);
    *file = (tri_locked_file)handle;
    if (handle != INVALID_HANDLE_VALUE) return 0;
    const int cause = tri_win32_failure();
    return cause == EBUSY ? EWOULDBLOCK : cause;
}

int tri_system_open_locked(const char *path, bool wait, tri_locked_file *file) {
    // A file that its last holder is just removing gives "access denied" for a moment.
    enum { DENIALS = 3 };
    wchar_t *wide;
    int cause = tri_win32_path(path, &wide);
    if (cause != 0) return cause;
    for (int denials = 0;; tri_sleep(RETRY_SECONDS)) {
        cause = try_to_lock(wide, file);
        if (cause == EACCES ? ++denials == DENIALS : cause != EWOULDBLOCK || !wait) break;
    }
    free(wide);
    return cause;
}

// The removal fails, as it should, if the file was published or another has taken it since.
void tri_system_discard(tri_locked_file file, const char *path) {
    CloseHandle((HANDLE)file);
    tri_system_remove(path);
}

int tri_system_close_locked(tri_locked_file file, const char *path) {
    (void)path;
    const int cause = FlushFileBuffers((HANDLE)file) ? 0 : tri_win32_failure();
    CloseHandle((HANDLE)file);
    return cause;
}

int tri_system_truncate(tri_locked_file file, uint64_t size) {
    const LARGE_INTEGER end = {.QuadPart = (LONGLONG)size};
    return SetFilePointerEx((HANDLE)file, end, NULL, FILE_BEGIN) && SetEndOfFile((HANDLE)file)
               ? 0
               : tri_win32_failure();
}

int tri_system_write(tri_locked_file file, uint64_t offset, const uint8_t *bytes, size_t size) {
    enum { MAX_WRITE = 1 << 30 };
    for (size_t done = 0; done < size;) {
        const uint64_t at = offset + done;
        OVERLAPPED position = {.Offset = (DWORD)at, .OffsetHigh = (DWORD)(at >> 32)};
        DWORD count;
        if (!WriteFile((HANDLE)file, bytes + done, (DWORD)tri_min(size - done, MAX_WRITE), &count,
                       &position))
            return tri_win32_failure();
        if (count == 0) return ENOSPC;
        done += count;
    }
    return 0;
}

// Windows writes behind by itself.
void tri_system_write_back(tri_locked_file file, uint64_t offset, size_t size) {
    (void)file, (void)offset, (void)size;
}

int tri_system_publish(tri_locked_file file, const char *from, const char *to, const char *folder) {
    (void)from, (void)folder;
    if (!FlushFileBuffers((HANDLE)file)) return tri_win32_failure();
    return tri_win32_rename((HANDLE)file, to);
}
