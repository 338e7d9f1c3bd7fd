#include "os/terminal.h"

#include <io.h>

#include "os/windows/win32.h"

static HANDLE handle_of(FILE *stream) {
    return (HANDLE)_get_osfhandle(_fileno(stream));
}

// _isatty would take NUL for a terminal too.
bool tri_is_terminal(FILE *stream) {
    DWORD mode;
    return GetConsoleMode(handle_of(stream), &mode);
}

size_t tri_terminal_columns(FILE *stream) {
    CONSOLE_SCREEN_BUFFER_INFO screen;
    if (!GetConsoleScreenBufferInfo(handle_of(stream), &screen)) return 80;
    return (size_t)(screen.srWindow.Right - screen.srWindow.Left + 1);
}
