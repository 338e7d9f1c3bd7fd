// The device's memory is a range of addresses, none of which is used twice.
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "parts.h"

enum { MOST_ALLOCATIONS = 4096 };
static const size_t RANGE = (size_t)1 << 40, MARGIN = (size_t)1 << 32, PLENTY = (size_t)16 << 30;

typedef struct allocation {
    char *pages, *memory;
    size_t page_bytes, size;
} allocation;

static char *range, *unused;
static allocation allocations[MOST_ALLOCATIONS];
static size_t count, used;

static size_t page_size(void) {
    return (size_t)sysconf(_SC_PAGESIZE);
}

static char *reserve(char *at, size_t size) {
    const int flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | (at ? MAP_FIXED : 0);
    char *start = mmap(at, size, PROT_NONE, flags, -1, 0);
    if (start == MAP_FAILED) abort();
    return start;
}

static void protect(char *pages, size_t size, bool reachable) {
    if (mprotect(pages, size, reachable ? PROT_READ | PROT_WRITE : PROT_NONE) != 0) abort();
}

size_t device_total(void) {
    return stand_in.memory ? stand_in.memory : PLENTY;
}

size_t device_used(void) {
    return used;
}

void *device_allocate(size_t size) {
    if (count == MOST_ALLOCATIONS || used + size > device_total()) return NULL;
    if (!range) {
        range = reserve(NULL, RANGE);
        unused = range + MARGIN;
    }
    const size_t aligned = tri_round_up(size, TRI_CUDA_ALIGNMENT);
    const size_t page_bytes = tri_round_up(aligned, page_size());
    const allocation made = {unused, unused + page_bytes - aligned, page_bytes, size};
    protect(made.pages, page_bytes, true);
    memset(made.pages, POISON, page_bytes);
    protect(made.pages, page_bytes, false);
    unused += page_bytes + page_size();
    used += size;
    allocations[count++] = made;
    return made.memory;
}

bool device_free(void *memory) {
    for (allocation *a = allocations; a < allocations + count; a++) {
        if (a->memory != memory) continue;
        reserve(a->pages, a->page_bytes);
        used -= a->size;
        *a = allocations[--count];
        return true;
    }
    return false;
}

bool device_holds(const void *memory, size_t size) {
    for (const allocation *a = allocations; a < allocations + count; a++) {
        const uintptr_t offset = (uintptr_t)memory - (uintptr_t)a->memory;
        if (offset < a->size && size <= a->size - offset) return true;
    }
    return false;
}

// Whether the process has mapped it. No pair of an argument's counts comes near such a number.
bool is_host_address(uint64_t word) {
    if (word >> 44 == 0 || word >> 48 != 0 || word - (uintptr_t)range < RANGE) return false;
    // NOLINTNEXTLINE(performance-no-int-to-ptr)
    return msync((void *)(uintptr_t)(word - word % page_size()), 1, MS_ASYNC) == 0;
}

void device_set_reachable(bool reachable) {
    for (size_t i = 0; i < count; i++)
        protect(allocations[i].pages, allocations[i].page_bytes, reachable);
}

char *poisoned_shared_memory(size_t size) {
    static char *end;
    if (!end) {
        const size_t room = tri_round_up(TRI_CUDA_SHARED_BYTES, page_size());
        end = reserve(NULL, 2 * room) + room;
        protect(end - room, room, true);
    }
    size = tri_round_up(size, TRI_CUDA_ALIGNMENT);
    return memset(end - size, POISON, size);
}
