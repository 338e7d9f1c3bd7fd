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

static int hangup; // its signal's number while that is caught, or 0

static atomic_int pending; // the signal's number, or 0
static atomic_bool any_arrived;

static void on_interrupt(int number) {
    atomic_store(&any_arrived, true);
    atomic_store(&pending, number);
}

// A terminal that closes sends several, from the system and from the shell. Only the first counts,
// since a second interrupt means "stop at once".
static void on_hangup(int number) {
    if (!atomic_load(&any_arrived)) on_interrupt(number);
}

static void catch_hangup(void) {
    const int number = tri_system_hangup_signal();
    if (number && tri_system_catch_signal(number, on_hangup)) hangup = number;
}

void tri_interrupts_catch(tri_interrupt kind) {
    if (!kinds[kind].caught)
        kinds[kind].caught = tri_system_catch_signal(kinds[kind].number, on_interrupt);
    if (kind == TRI_INTERRUPT_TERMINATE && !hangup) catch_hangup();
}

bool tri_interrupts_take(void) {
    return atomic_exchange(&pending, 0) != 0;
}

bool tri_interrupted(void) {
    return atomic_load(&pending) != 0;
}

void tri_interrupts_release(void) {
    for (size_t i = 0; i < TRI_COUNT(kinds); i++) {
        if (kinds[i].caught) tri_system_restore_signal(kinds[i].number);
        kinds[i].caught = false;
    }
    if (hangup) tri_system_restore_signal(hangup);
    hangup = 0;
}

void tri_interrupt_deliver(void) {
    const int number = atomic_load(&pending);
    if (number == 0) return;
    signal(number, SIG_DFL);
    raise(number);
}
