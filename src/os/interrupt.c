#include "os/interrupt.h"

#include <signal.h>
#include <stdatomic.h>

#include "base/size.h"

static const int INTERRUPTS[] = {SIGINT, SIGTERM};

static atomic_int caught;

static void note_interrupt(int number) {
    if (atomic_exchange(&caught, number) == 0) return;
    signal(number, SIG_DFL);
    raise(number);
}

#ifdef _WIN32
void tri_ignore_write_signals(void) {
}

static void handle(int number, void (*handler)(int)) {
    signal(number, handler);
}
#else
void tri_ignore_write_signals(void) {
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
}

static void handle(int number, void (*handler)(int)) {
    struct sigaction action;
    // A shell starts its background jobs with Ctrl-C ignored, and they stay so.
    if (sigaction(number, NULL, &action) != 0 || action.sa_handler == SIG_IGN) return;
    action = (struct sigaction){.sa_handler = handler, .sa_flags = SA_RESTART};
    sigemptyset(&action.sa_mask);
    sigaction(number, &action, NULL);
}
#endif

void tri_interrupts_catch(void) {
    atomic_store(&caught, 0);
    for (size_t i = 0; i < TRI_COUNT(INTERRUPTS); i++) handle(INTERRUPTS[i], note_interrupt);
}

void tri_interrupts_release(void) {
    for (size_t i = 0; i < TRI_COUNT(INTERRUPTS); i++) handle(INTERRUPTS[i], SIG_DFL);
}

bool tri_interrupted(void) {
    return atomic_load(&caught) != 0;
}

void tri_interrupt_deliver(void) {
    tri_interrupts_release();
    if (tri_interrupted()) raise(atomic_load(&caught));
}
