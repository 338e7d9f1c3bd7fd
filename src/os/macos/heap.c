// macOS's allocator hands memory back by itself.
#include "os/heap.h"

void tri_heap_share(void) {
}

void tri_heap_trim(void) {
}
