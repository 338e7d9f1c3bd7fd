#include "os/posix/bus_guard.h"

#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/mman.h>

#include "base/error.h"

enum { MAX_GUARDS = 4096 };

// A signal handler can take no lock, so the guards are a fixed table. Setting `start` claims an
// entry, which covers nothing until `size` is set.
struct tri_bus_guard {
    _Atomic(const void *) start;
    atomic_size_t size;
    atomic_bool caught;
};

static tri_bus_guard guards[MAX_GUARDS];
static struct sigaction previous;

static bool replace_with_zeros(const void *address) {
    for (tri_bus_guard *guard = guards; guard < guards + MAX_GUARDS; guard++) {
        const void *start = atomic_load(&guard->start);
        const size_t size = atomic_load(&guard->size);
        if (!start || (uintptr_t)address - (uintptr_t)start >= size) continue;
        atomic_store(&guard->caught, true);
        return mmap((void *)start, size, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1,
                    0) != MAP_FAILED;
    }
    return false;
}

static void pass_on(int number, siginfo_t *info, void *context) {
    if (previous.sa_handler == SIG_DFL || previous.sa_handler == SIG_IGN) {
        sigaction(number, &previous, NULL);
        raise(number);
    } else if (previous.sa_flags & SA_SIGINFO) {
        previous.sa_sigaction(number, info, context);
    } else {
        previous.sa_handler(number);
    }
}

static void on_sigbus(int number, siginfo_t *info, void *context) {
    const int callers_errno = errno;
    if (!replace_with_zeros(info->si_addr)) pass_on(number, info, context);
    errno = callers_errno;
}

static void install(void) {
    struct sigaction action = {.sa_sigaction = on_sigbus, .sa_flags = SA_SIGINFO | SA_ONSTACK};
    sigemptyset(&action.sa_mask);
    sigaction(SIGBUS, &action, &previous);
}

tritium_status tri_bus_guard_add(const void *mapping, size_t size, tri_bus_guard **guard,
                                 tritium_error *error) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, install);
    for (tri_bus_guard *entry = guards; entry < guards + MAX_GUARDS; entry++) {
        const void *unused = NULL;
        if (!atomic_compare_exchange_strong(&entry->start, &unused, mapping)) continue;
        atomic_store(&entry->caught, false);
        atomic_store(&entry->size, size);
        *guard = entry;
        return TRITIUM_OK;
    }
    return TRI_FAIL(error, TRITIUM_UNSUPPORTED, "%d models are open already; close some",
                    MAX_GUARDS);
}

bool tri_bus_guard_has_caught(const tri_bus_guard *guard) {
    return guard && atomic_load(&guard->caught);
}

void tri_bus_guard_remove(tri_bus_guard *guard) {
    if (!guard) return;
    atomic_store(&guard->size, 0);
    atomic_store(&guard->start, NULL);
}
