#include "os/terminal.h"

#include <sys/ioctl.h>
#include <unistd.h>

bool tri_is_terminal(FILE *stream) {
    return isatty(fileno(stream)) != 0;
}

size_t tri_terminal_columns(FILE *stream) {
    struct winsize window;
    if (ioctl(fileno(stream), TIOCGWINSZ, &window) == 0 && window.ws_col > 0) return window.ws_col;
    return 80;
}
