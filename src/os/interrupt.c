#include "os/interrupt.h"

#include <signal.h>
#include <stdatomic.h>
#include <stddef.h>

#include "base/size.h"
#include "os/system.h"

static struct {
    int number;
    bool caught;
} kinds[] = {
    [TRI_INTERRUPT_KEY] = {.number = SIGINT}, [TRI_INTERRUPT_TERMINATE] = {.number = SIGTERM}};

static atomic_int noted; // the signal's number, or 0

static void note(int number) {
    atomic_store(&noted, number);
}

void tri_interrupts_catch(tri_interrupt kind) {
    if (!kinds[kind].caught) kinds[kind].caught = tri_system_catch_signal(kinds[kind].number, note);
}

bool tri_interrupts_take(void) {
    return atomic_exchange(&noted, 0) != 0;
}

bool tri_interrupted(void) {
    return atomic_load(&noted) != 0;
}

void tri_interrupts_release(void) {
    for (size_t i = 0; i < TRI_COUNT(kinds); i++) {
        if (kinds[i].caught) tri_system_restore_signal(kinds[i].number);
        kinds[i].caught = false;
    }
}

void tri_interrupt_deliver(void) {
    const int number = atomic_load(&noted);
    if (number == 0) return;
    signal(number, SIG_DFL);
    raise(number);
}
