#include "os/process.h"

#include <signal.h>
#include <unistd.h>

#include "os/system.h"

static struct sigaction before[NSIG];

void tri_process_begin(void) {
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
}

uint32_t tri_system_process_id(void) {
    return (uint32_t)getpid();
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
