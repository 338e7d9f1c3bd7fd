#include "os/interrupt.h"

#include <signal.h>
#include <stdatomic.h>
#include <stddef.h>

static atomic_bool noted;

static void note(int number) {
    (void)number;
    atomic_store(&noted, true);
}

void tri_interrupts_catch(tri_interrupt kind) {
    struct sigaction action = {.sa_handler = note};
    sigemptyset(&action.sa_mask);
    sigaction(kind == TRI_INTERRUPT_KEY ? SIGINT : SIGTERM, &action, NULL);
}

bool tri_interrupts_take(void) {
    return atomic_exchange(&noted, false);
}
