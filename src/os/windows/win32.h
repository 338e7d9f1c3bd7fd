// What the files in this folder share: Windows' headers, its errors, and its UTF-16 paths.
#pragma once

#define WIN32_LEAN_AND_MEAN
#include <stdbool.h>
#include <windows.h>

// GetLastError, as the nearest errno value.
int tri_win32_failure(void);

// Each returns 0 or an errno value, and a string that is released with free. A wide path is
// absolute, and in the form that lifts the limit of 260 characters when it needs that.
int tri_win32_path(const char *path, wchar_t **wide);
int tri_win32_utf8(const wchar_t *wide, char **text);

// Opens a file or a folder that exists, and lets others write, rename or remove it meanwhile.
int tri_win32_open(const char *path, DWORD access, HANDLE *handle);

// Moves an open file over `to`. The handle needs the right DELETE.
int tri_win32_rename(HANDLE handle, const char *to);
