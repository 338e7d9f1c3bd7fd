#include "os/terminal.h"

#include <io.h>

#include "os/clock.h"
#include "os/windows/win32.h"

static const double POLL_SECONDS = 0.01; // Windows cannot wait on a pipe without reading it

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

static bool has_bytes_left(HANDLE file) {
    LARGE_INTEGER size, position;
    return GetFileSizeEx(file, &size) &&
           SetFilePointerEx(file, (LARGE_INTEGER){.QuadPart = 0}, &position, FILE_CURRENT) &&
           position.QuadPart < size.QuadPart;
}

tri_input_state tri_input_wait(double seconds) {
    HANDLE input = handle_of(stdin);
    if (GetFileType(input) == FILE_TYPE_DISK)
        return has_bytes_left(input) ? TRI_INPUT_READY : TRI_INPUT_ENDED;
    for (const double deadline = tri_now() + seconds;; tri_sleep(POLL_SECONDS)) {
        DWORD waiting;
        if (!PeekNamedPipe(input, NULL, 0, NULL, &waiting, NULL)) return TRI_INPUT_ENDED;
        if (waiting > 0) return TRI_INPUT_READY;
        if (tri_now() >= deadline) return TRI_INPUT_SILENT;
    }
}
