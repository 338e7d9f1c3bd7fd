#include "os/terminal.h"

#include <unistd.h>
#ifndef _WIN32
#include <sys/ioctl.h>
#endif

bool tri_is_terminal(FILE *stream) {
    return isatty(fileno(stream)) != 0;
}

size_t tri_terminal_columns(FILE *stream) {
#ifdef _WIN32
    (void)stream;
#else
    struct winsize window;
    if (ioctl(fileno(stream), TIOCGWINSZ, &window) == 0 && window.ws_col > 0) return window.ws_col;
#endif
    return 80;
}
