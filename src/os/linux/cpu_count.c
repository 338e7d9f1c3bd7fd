#include <sched.h>
#include <unistd.h>

#include "base/size.h"
#include "os/cpu.h"
#include "os/linux/cpu_limits.h"

static size_t online_cpus(void) {
    const long count = sysconf(_SC_NPROCESSORS_ONLN);
    return count > 0 ? (size_t)count : 1;
}

static size_t count_cpus(bool one_per_core) {
    cpu_set_t allowed;
    if (sched_getaffinity(0, sizeof allowed, &allowed) != 0)
        return tri_min(online_cpus(), tri_cpu_quota(""));
    cpu_set_t counted;
    CPU_ZERO(&counted);
    for (size_t cpu = 0; cpu < CPU_SETSIZE; cpu++)
        if (CPU_ISSET(cpu, &allowed))
            CPU_SET(one_per_core ? tri_first_sibling("", cpu) : cpu, &counted);
    return tri_min(tri_max((size_t)CPU_COUNT(&counted), 1), tri_cpu_quota(""));
}

size_t tri_usable_cpus(void) {
    return count_cpus(false);
}

size_t tri_default_threads(void) {
    return count_cpus(true);
}

tri_topology tri_cpu_topology(void) {
    cpu_set_t allowed;
    if (sched_getaffinity(0, sizeof allowed, &allowed) != 0) return (tri_topology){.nodes = 1};
    return (tri_topology){.nodes = tri_even_nodes("", &allowed),
                          .efficiency_cores = tri_efficiency_cpus("", &allowed)};
}

void tri_stay_on_node(size_t index) {
    cpu_set_t cpus;
    if (sched_getaffinity(0, sizeof cpus, &cpus) == 0 && tri_node_cpus("", index, &cpus) > index)
        (void)sched_setaffinity(0, sizeof cpus, &cpus);
}
