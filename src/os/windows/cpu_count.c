// Counts within the process's processor group, which holds at most 64 CPUs.
#include "base/size.h"
#include "os/cpu.h"
#include "os/windows/win32.h"

// The mask is empty for a process that has threads in several groups.
static DWORD_PTR allowed_cpus(void) {
    DWORD_PTR process = 0, system = 0;
    GetProcessAffinityMask(GetCurrentProcess(), &process, &system);
    if (process != 0) return process;
    SYSTEM_INFO facts;
    GetSystemInfo(&facts);
    return facts.dwActiveProcessorMask;
}

size_t tri_usable_cpus(void) {
    return tri_max((size_t)__builtin_popcountll(allowed_cpus()), 1);
}

size_t tri_default_threads(void) {
    enum { MAX_RECORDS = 512 }; // a core and its caches take about five
    SYSTEM_LOGICAL_PROCESSOR_INFORMATION records[MAX_RECORDS];
    DWORD bytes = sizeof records;
    if (!GetLogicalProcessorInformation(records, &bytes)) return tri_usable_cpus();
    const DWORD_PTR allowed = allowed_cpus();
    size_t cores = 0;
    for (size_t i = 0; i < bytes / sizeof *records; i++)
        cores += records[i].Relationship == RelationProcessorCore &&
                 (records[i].ProcessorMask & allowed) != 0;
    return tri_max(cores, 1);
}

// The topology is not queried on Windows. The pool still measures each thread's speed.
tri_topology tri_cpu_topology(void) {
    return (tri_topology){.nodes = 1};
}

void tri_stay_on_node(size_t index) {
    (void)index;
}
