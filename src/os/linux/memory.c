#include "os/memory.h"

#include <malloc.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/string.h"

static void read_field(const char *line, const char *name, uint64_t *bytes) {
    if (tri_starts_with(line, name)) *bytes = strtoull(line + strlen(name), NULL, 10) * 1024;
}

tri_memory_use tri_memory_in_use(void) {
    tri_memory_use use = {0};
    FILE *status = fopen("/proc/self/status", "re");
    if (!status) return use;
    for (char line[256]; fgets(line, sizeof line, status);) {
        read_field(line, "VmHWM:", &use.peak_resident);
        read_field(line, "RssAnon:", &use.private_now);
    }
    fclose(status);
    return use;
}

// glibc keeps a heap for every few threads, each as large as it ever was. musl needs no hints.
void tri_heap_share(void) {
#ifdef __GLIBC__
    mallopt(M_ARENA_MAX, 1);
#endif
}

void tri_heap_trim(void) {
#ifdef __GLIBC__
    malloc_trim(0);
#endif
}
