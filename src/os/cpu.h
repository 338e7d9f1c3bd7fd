// What the processor can do, and how much of it this process may use.
#pragma once

#include <stddef.h>

// Each flag includes the operating system's support for the registers.
enum {
    TRI_CPU_AVX2 = 1 << 0, // with FMA and F16C
    TRI_CPU_AVXVNNI = 1 << 1,
    TRI_CPU_AVX512BW = 1 << 2, // with F, DQ and VL
    TRI_CPU_AVX512VNNI = 1 << 3,
    TRI_CPU_NEON = 1 << 4,
    TRI_CPU_NEONDOT = 1 << 5
};

unsigned tri_cpu_features(void);

// The processor's name, for reports.
void tri_cpu_name(char *name, size_t capacity);

// Threads that can really run at once, within affinity and the container's CPU quota.
size_t tri_usable_cpus(void);

// The same, counting one thread for each physical core.
size_t tri_default_threads(void);

// Of the CPUs that this process may use.
typedef struct tri_topology {
    size_t nodes;            // of memory
    size_t efficiency_cores; // 0 unless there are faster ones too
} tri_topology;

tri_topology tri_cpu_topology(void);

// Keeps the calling thread on the CPUs of one of those nodes, as far as the system allows.
void tri_stay_on_node(size_t index);
