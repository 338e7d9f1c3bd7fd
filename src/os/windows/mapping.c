#include <errno.h>

#include "os/file.h"
#include "os/system.h"
#include "os/windows/win32.h"

// The view keeps the file open by itself.
static int map_handle(HANDLE file, tri_mapping *mapping) {
    LARGE_INTEGER size;
    if (!GetFileSizeEx(file, &size)) return tri_win32_failure();
    if (size.QuadPart == 0) return 0;
    HANDLE section = CreateFileMappingW(file, NULL, PAGE_READONLY, 0, 0, NULL);
    if (!section) return tri_win32_failure();
    const void *data = MapViewOfFile(section, FILE_MAP_READ, 0, 0, 0);
    const int cause = data ? 0 : tri_win32_failure();
    CloseHandle(section);
    if (data) *mapping = (tri_mapping){.data = data, .size = (size_t)size.QuadPart};
    return cause;
}

int tri_system_map(const char *path, bool watched, tri_mapping *mapping) {
    const tri_file_kind kind = tri_file_stat(path).kind;
    if (kind == TRI_FOLDER) return EISDIR;
    if (kind == TRI_SPECIAL) return ENODEV;
    HANDLE file;
    int cause = tri_win32_open(path, GENERIC_READ, &file);
    if (cause != 0) return cause;
    cause = map_handle(file, mapping);
    mapping->watched = watched && cause == 0;
    mapping->file = (intptr_t)file;
    if (mapping->watched)
        mapping->opened = tri_mapping_stat(mapping);
    else
        CloseHandle(file);
    return cause;
}

tritium_status tri_system_catch_sigbus(tri_mapping *mapping, tritium_error *error) {
    (void)mapping, (void)error;
    return TRITIUM_OK;
}

bool tri_mapping_has_faulted(const tri_mapping *mapping) {
    (void)mapping;
    return false;
}

void tri_mapping_close(tri_mapping *mapping) {
    if (mapping->watched) CloseHandle((HANDLE)mapping->file);
    if (mapping->data) UnmapViewOfFile(mapping->data);
    *mapping = (tri_mapping){0};
}

void tri_mapping_load(const void *bytes, size_t size) {
    WIN32_MEMORY_RANGE_ENTRY range = {(void *)bytes, size};
    if (size) PrefetchVirtualMemory(GetCurrentProcess(), 1, &range, 0);
}

// Unlocking pages that were never locked takes them out of the working set.
void tri_mapping_release(const void *bytes, size_t size) {
    if (size) VirtualUnlock((void *)bytes, size);
}
