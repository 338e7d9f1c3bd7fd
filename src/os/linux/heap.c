// glibc keeps a heap for every few threads, each as large as it ever was. musl needs no hints.
#include "os/heap.h"

#include <malloc.h>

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
