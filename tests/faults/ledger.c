#include "faults/ledger.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

// These run before a sanitizer has started, and must be seen by the shared libraries.
#define EARLY __attribute__((no_sanitize("address", "undefined")))
#define STAND_IN EARLY __attribute__((visibility("default")))

// The functions that the stand-ins hide.
#define HIDDEN(X) \
    X(malloc) X(calloc) X(realloc) X(free) X(mmap) X(munmap) X(pthread_create) X(pthread_join)
#define DECLARE(name) static __typeof__(name) *real_##name;
#define FIND(name) real_##name = __extension__(__typeof__(name) *) dlsym(RTLD_NEXT, #name);

HIDDEN(DECLARE)

// All at the first request, since a later dlsym may itself call free.
EARLY static void find_real(void) {
    if (!real_malloc) {
        HIDDEN(FIND)
    }
}

enum { SLOTS = 1 << 14, DESCRIPTORS = 32 };

// A slot keeps its handle when that is returned, so a search can end at the first empty one.
typedef struct slot {
    uintptr_t handle;
    size_t request; // 0 once returned
} slot;

static atomic_bool is_open;
static _Thread_local bool in_job; // not yet while a sanitizer sets a new thread up
static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static struct {
    size_t first, last, descriptors;
    ledger totals;
    slot slots[SLOTS];
} book;

static slot *slot_of(uintptr_t handle) {
    const size_t start = handle * 0x9E3779B97F4A7C15 >> 32;
    for (size_t i = 0; i < SLOTS; i++) {
        slot *s = &book.slots[(start + i) % SLOTS];
        if (s->handle == handle || s->handle == 0) return s;
    }
    abort(); // the job is too large to be failed at every request anyway
}

// False for a request that is to be refused.
EARLY static bool admit(size_t *request) {
    find_real();
    *request = 0;
    if (!is_open || !in_job) return true;
    pthread_mutex_lock(&mutex);
    *request = ++book.totals.requests;
    const bool refused = *request >= book.first && *request <= book.last;
    book.totals.refused += refused;
    pthread_mutex_unlock(&mutex);
    if (refused) errno = ENOMEM;
    return !refused;
}

EARLY static void record(uintptr_t handle, size_t request) {
    if (!is_open || !handle) return;
    pthread_mutex_lock(&mutex);
    *slot_of(handle) = (slot){handle, request};
    pthread_mutex_unlock(&mutex);
}

EARLY static void *held(void *memory, size_t request) {
    record((uintptr_t)memory, request);
    return memory;
}

EARLY static void returned(uintptr_t handle) {
    find_real();
    record(handle, 0);
}

typedef struct launch {
    void *(*run)(void *);
    void *context;
} launch;

static void *enter_job(void *argument) {
    const launch given = *(launch *)argument;
    real_free(argument);
    in_job = true;
    return given.run(given.context);
}

// The C library gives the parameters reserved names.
// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)

STAND_IN void *malloc(size_t size) {
    size_t request;
    return admit(&request) ? held(real_malloc(size), request) : NULL;
}

STAND_IN void *calloc(size_t count, size_t size) {
    size_t request;
    return admit(&request) ? held(real_calloc(count, size), request) : NULL;
}

STAND_IN void *realloc(void *memory, size_t size) {
    size_t request;
    if (!admit(&request)) return NULL;
    returned((uintptr_t)memory);
    return held(real_realloc(memory, size), request);
}

STAND_IN void free(void *memory) {
    returned((uintptr_t)memory);
    real_free(memory);
}

// Anonymous mappings are left alone: PCRE2 keeps its last one for the next pattern.
STAND_IN void *mmap(void *address, size_t size, int access, int flags, int file, off_t offset) {
    find_real();
    size_t request = 0;
    if (file >= 0 && !admit(&request)) return MAP_FAILED;
    return held(real_mmap(address, size, access, flags, file, offset), request);
}

STAND_IN int munmap(void *address, size_t size) {
    returned((uintptr_t)address);
    return real_munmap(address, size);
}

STAND_IN int pthread_create(pthread_t *thread, const pthread_attr_t *attributes,
                            void *(*run)(void *), void *context) {
    size_t request;
    launch *given = admit(&request) ? real_malloc(sizeof *given) : NULL;
    if (!given) return EAGAIN;
    *given = (launch){run, context};
    // glibc keeps what it allocates for a new thread's stack, to use again. That is not a leak, and
    // when it happens depends on how the threads overlap.
    const bool was_in_job = in_job;
    in_job = false;
    const int cause = real_pthread_create(thread, attributes, enter_job, given);
    in_job = was_in_job;
    if (cause == 0)
        record(*thread, request);
    else
        real_free(given);
    return cause;
}

STAND_IN int pthread_join(pthread_t thread, void **result) {
    returned(thread);
    return real_pthread_join(thread, result);
}

// NOLINTEND(readability-inconsistent-declaration-parameter-name)

static size_t open_descriptors(void) {
    size_t count = 0;
    for (int descriptor = 0; descriptor < DESCRIPTORS; descriptor++)
        count += fcntl(descriptor, F_GETFD) != -1;
    return count;
}

void ledger_open(size_t first, size_t last) {
    memset(&book, 0, sizeof book);
    book.first = first;
    book.last = last;
    book.descriptors = open_descriptors();
    in_job = true;
    is_open = true;
}

ledger ledger_close(void) {
    is_open = false;
    ledger totals = book.totals;
    totals.leaks = open_descriptors() - book.descriptors;
    for (const slot *s = book.slots; s < book.slots + SLOTS; s++) {
        if (!s->request) continue;
        totals.leaks++;
        if (!totals.first_leak || s->request < totals.first_leak) totals.first_leak = s->request;
    }
    return totals;
}
