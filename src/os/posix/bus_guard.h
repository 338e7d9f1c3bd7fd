// Catches SIGBUS in the mappings that ask for it, and passes any other to the handler before.
#pragma once

#include "tritium.h"

typedef struct tri_bus_guard tri_bus_guard;

// After a SIGBUS in the mapping, all of it reads as zeros.
tritium_status tri_bus_guard_add(const void *mapping, size_t size, tri_bus_guard **guard,
                                 tritium_error *error);

// Both accept NULL.
bool tri_bus_guard_has_caught(const tri_bus_guard *guard);
void tri_bus_guard_remove(tri_bus_guard *guard);
