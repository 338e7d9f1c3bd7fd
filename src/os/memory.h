// This process's memory: how much it holds, how much it may hold, and hints to the allocator.
#pragma once

#include <stdint.h>

// In bytes; 0 where the system does not say.
typedef struct tri_memory_use {
    uint64_t peak_resident; // so far, mapped files included
    uint64_t private_now;   // resident, and backed by no file
} tri_memory_use;

tri_memory_use tri_memory_in_use(void);

// The physical memory, or this process's limit if that is less, as in a container. In bytes;
// UINT64_MAX where the system does not say.
uint64_t tri_memory_capacity(void);

// ---- For a program that runs for weeks and has many threads

// Makes what one thread frees available to all. Call it before threads are started.
void tri_heap_share(void);

// Hands freed memory back to the system. Takes time in proportion to it.
void tri_heap_trim(void);
