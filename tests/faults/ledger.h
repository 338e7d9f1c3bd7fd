// The ledger replaces malloc, mmap and pthread_create in the whole process, so it also sees the
// requests of Jansson, PCRE2 and the C library. It can make them fail, and it records what was not
// released.
#pragma once

#include <stddef.h>

typedef struct ledger {
    size_t requests, refused;
    size_t leaks;      // blocks, threads, mappings and descriptors still held
    size_t first_leak; // the request that one of them answered; 0 for a descriptor
} ledger;

// Refuses the requests numbered `first` to `last`, counting from 1, until the ledger is closed.
void ledger_open(size_t first, size_t last);
ledger ledger_close(void);
