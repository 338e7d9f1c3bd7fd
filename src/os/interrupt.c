#include "os/interrupt.h"

#include <signal.h>
#include <stdatomic.h>
#include <stddef.h>

#include "base/size.h"

static struct {
    int number;
    bool caught;
    struct sigaction before;
} kinds[] = {
    [TRI_INTERRUPT_KEY] = {.number = SIGINT}, [TRI_INTERRUPT_TERMINATE] = {.number = SIGTERM}};

static atomic_int noted; // the signal's number, or 0

static void note(int number) {
    atomic_store(&noted, number);
}

void tri_interrupts_catch(tri_interrupt kind) {
    if (kinds[kind].caught) return;
    struct sigaction action = {.sa_handler = note};
    sigemptyset(&action.sa_mask);
    kinds[kind].caught = sigaction(kinds[kind].number, &action, &kinds[kind].before) == 0;
}

bool tri_interrupts_take(void) {
    return atomic_exchange(&noted, 0) != 0;
}

bool tri_interrupted(void) {
    return atomic_load(&noted) != 0;
}

void tri_interrupts_release(void) {
    for (size_t i = 0; i < TRI_COUNT(kinds); i++) {
        if (kinds[i].caught) sigaction(kinds[i].number, &kinds[i].before, NULL);
        kinds[i].caught = false;
    }
}

void tri_interrupt_deliver(void) {
    const int number = atomic_load(&noted);
    if (number == 0) return;
    signal(number, SIG_DFL);
    raise(number);
}

void tri_ignore_write_signals(void) {
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
}
