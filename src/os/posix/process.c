#include "os/process.h"

#include <fcntl.h>
#include <signal.h>
#include <unistd.h>

#include "os/memory.h"
#include "os/posix/posix.h"
#include "os/system.h"

static struct sigaction before[NSIG];

// The next file to be opened would take a closed stream's number, and receive what is printed. So
// /dev/null takes its place, opened in the wrong direction: using the stream still fails.
static void hold_closed_streams(void) {
    for (int stream = STDIN_FILENO; stream <= STDERR_FILENO; stream++)
        if (fcntl(stream, F_GETFD) < 0)
            open("/dev/null", stream == STDIN_FILENO ? O_WRONLY : O_RDONLY);
}

void tri_process_begin(void) {
    hold_closed_streams();
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
}

void tri_process_end_for_closed_pipe(void) {
    signal(SIGPIPE, SIG_DFL);
    raise(SIGPIPE);
}

uint32_t tri_system_process_id(void) {
    return (uint32_t)getpid();
}

uint64_t tri_memory_capacity(void) {
    const long pages = sysconf(_SC_PHYS_PAGES), page_size = sysconf(_SC_PAGESIZE);
    const uint64_t physical =
        pages > 0 && page_size > 0 ? (uint64_t)pages * (uint64_t)page_size : UINT64_MAX;
    const uint64_t limit = tri_posix_memory_limit();
    return limit < physical ? limit : physical;
}

int tri_system_hangup_signal(void) {
    struct sigaction now;
    return sigaction(SIGHUP, NULL, &now) == 0 && now.sa_handler != SIG_IGN ? SIGHUP : 0;
}

// With SA_RESTART, since stdio takes an interrupted write for a failed one.
bool tri_system_catch_signal(int number, void (*handler)(int number)) {
    struct sigaction action = {.sa_handler = handler, .sa_flags = SA_RESTART};
    sigemptyset(&action.sa_mask);
    return sigaction(number, &action, &before[number]) == 0;
}

void tri_system_restore_signal(int number) {
    sigaction(number, &before[number], NULL);
}
