// How much this machine can hold, in bytes; UINT64_MAX where the system does not say.
#pragma once

#include <stdint.h>

// The physical memory, or this process's limit if that is less, as in a container.
uint64_t tri_memory_capacity(void);

// What this user may still write to the file system that holds `path`.
uint64_t tri_disk_free(const char *path);
