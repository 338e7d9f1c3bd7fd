#include "os/terminal.h"

#include <poll.h>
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

tri_input_state tri_input_wait(double seconds) {
    struct pollfd watch = {.fd = STDIN_FILENO, .events = POLLIN};
    if (poll(&watch, 1, (int)(seconds * 1000)) <= 0) return TRI_INPUT_SILENT;
    int waiting = 0;
    return ioctl(STDIN_FILENO, FIONREAD, &waiting) == 0 && waiting != 0 ? TRI_INPUT_READY
                                                                        : TRI_INPUT_ENDED;
}
