// How much memory this process holds.
#pragma once

#include <stdint.h>

// In bytes; 0 where the system does not say.
typedef struct tri_memory_use {
    uint64_t peak_resident; // so far, mapped files included
    uint64_t private_now;   // resident, and backed by no file
} tri_memory_use;

tri_memory_use tri_memory_in_use(void);
