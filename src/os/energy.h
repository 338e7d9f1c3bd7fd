// Energy, from the hardware counters that Linux offers under powercap or hwmon.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { TRI_MAX_ENERGY_COUNTERS = 16, TRI_ENERGY_PATH_BYTES = 512 };

typedef struct tri_energy_counter {
    char path[TRI_ENERGY_PATH_BYTES];
    uint64_t range; // at which it wraps around; 0 when that is not known
    uint64_t last;
} tri_energy_counter;

typedef struct tri_energy {
    tri_energy_counter counters[TRI_MAX_ENERGY_COUNTERS];
    size_t count;     // 0 when the machine has none that this process may read
    char source[128]; // what they cover, for reports
} tri_energy;

// Takes each processor package and its memory from powercap, else the first hwmon device that is no
// graphics card. `root` is "" outside tests.
void tri_energy_open(tri_energy *energy, const char *root);

// Joules since the last call, during which a counter may wrap around once. NaN when there is no
// counter, or one could not be read or went back.
double tri_energy_take(tri_energy *energy);
