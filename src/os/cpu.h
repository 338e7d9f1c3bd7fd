// What the processor can do, and how much of it this process may use.
#pragma once

#include "tritium.h"

// Each flag includes the operating system's support for the registers.
enum {
    TRI_CPU_AVX2 = 1 << 0, // with FMA and F16C
    TRI_CPU_AVXVNNI = 1 << 1,
    TRI_CPU_AVX512BW = 1 << 2, // with F, DQ and VL
    TRI_CPU_AVX512VNNI = 1 << 3,
    TRI_CPU_NEON = 1 << 4,
    TRI_CPU_NEONDOT = 1 << 5,
    TRI_CPU_I8MM = 1 << 6,
    TRI_CPU_AMX = 1 << 7, // int8 tiles, with GFNI and all of the AVX-512 above
    TRI_CPU_AMD = 1 << 8  // the maker, which decides the fastest of some kernels
};

unsigned tri_cpu_features(void);

// Some registers may be used only once the system has been asked. It then allows them to the whole
// process for good, so ask only for features that will be used.
tritium_status tri_cpu_request(unsigned features, tritium_error *error);

// Whether a core reads memory faster from one place than from several at once. Cheap to call.
bool tri_cpu_prefers_one_stream(void);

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
