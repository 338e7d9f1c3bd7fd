#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/error.h"
#include "os/posix/posix.h"
#include "os/system.h"

// ---- SIGBUS is caught in the mappings that ask for it. Any other goes to the previous handler

enum { MAX_GUARDS = 4096 };

// A signal handler can take no lock, so the guards are a fixed table. Setting `start` claims an
// entry, which covers nothing until `size` is set.
typedef struct tri_bus_guard {
    _Atomic(const void *) start;
    atomic_size_t size;
    atomic_bool caught;
} tri_bus_guard;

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

tritium_status tri_system_catch_sigbus(tri_mapping *mapping, tritium_error *error) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    if (!mapping->data) return TRITIUM_OK;
    pthread_once(&once, install);
    for (tri_bus_guard *entry = guards; entry < guards + MAX_GUARDS; entry++) {
        const void *unused = NULL;
        if (!atomic_compare_exchange_strong(&entry->start, &unused, mapping->data)) continue;
        atomic_store(&entry->caught, false);
        atomic_store(&entry->size, mapping->size);
        mapping->guard = entry;
        return TRITIUM_OK;
    }
    return TRI_FAIL(error, TRITIUM_UNSUPPORTED, "%d model files are open already; close some",
                    MAX_GUARDS);
}

bool tri_mapping_has_faulted(const tri_mapping *mapping) {
    return mapping->guard && atomic_load(&mapping->guard->caught);
}

static void remove_guard(tri_bus_guard *guard) {
    if (!guard) return;
    atomic_store(&guard->size, 0);
    atomic_store(&guard->start, NULL);
}

// ---- Mappings

static int map_descriptor(int descriptor, tri_mapping *mapping) {
    struct stat status;
    if (fstat(descriptor, &status) != 0) return errno;
    if (!S_ISREG(status.st_mode)) return S_ISDIR(status.st_mode) ? EISDIR : ENODEV;
    mapping->opened = tri_posix_file_info(&status);
    if (status.st_size == 0) return 0;

    const size_t size = (size_t)status.st_size;
    void *data = mmap(NULL, size, PROT_READ, MAP_SHARED, descriptor, 0);
    if (data == MAP_FAILED) return errno;
    tri_posix_prefer_large_pages(data, size);
    mapping->data = data;
    mapping->size = size;
    return 0;
}

int tri_system_map(const char *path, bool watched, tri_mapping *mapping) {
    // Without O_NONBLOCK, opening a named pipe would wait for a writer.
    const int descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (descriptor < 0) return errno;
    const int cause = map_descriptor(descriptor, mapping);
    mapping->watched = watched && cause == 0;
    mapping->file = descriptor;
    if (!mapping->watched) close(descriptor);
    return cause;
}

tri_file_info tri_mapping_stat(const tri_mapping *mapping) {
    struct stat status;
    if (tri_mapping_has_faulted(mapping) || fstat((int)mapping->file, &status) != 0)
        return (tri_file_info){.kind = TRI_MISSING};
    return tri_posix_file_info(&status);
}

void tri_mapping_close(tri_mapping *mapping) {
    remove_guard(mapping->guard);
    if (mapping->watched) close((int)mapping->file);
    if (mapping->data) munmap((void *)mapping->data, mapping->size);
    *mapping = (tri_mapping){0};
}

static void advise(const void *bytes, size_t size, int advice) {
    const size_t into_page = (uintptr_t)bytes % (size_t)sysconf(_SC_PAGESIZE);
    if (size) madvise((char *)bytes - into_page, size + into_page, advice);
}

void tri_mapping_load(const void *bytes, size_t size) {
    advise(bytes, size, MADV_WILLNEED);
}

void tri_mapping_release(const void *bytes, size_t size) {
    advise(bytes, size, MADV_DONTNEED);
}
