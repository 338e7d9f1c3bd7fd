// What macOS says about the processor. Never linked or run.
#include "os/cpu.h"

#include <errno.h>
#include <sys/sysctl.h>
#include <sys/types.h>

#include "base/size.h"
#include "os/system.h"

// 0 when the system has no such value.
static size_t read_count(const char *name) {
    int value = 0;
    size_t size = sizeof value;
    return sysctlbyname(name, &value, &size, NULL, 0) == 0 && value > 0 ? (size_t)value : 0;
}

size_t tri_usable_cpus(void) {
    return tri_max(read_count("hw.logicalcpu"), 1);
}

size_t tri_default_threads(void) {
    return tri_max(read_count("hw.physicalcpu"), 1);
}

bool tri_system_has_arm_dot_product(void) {
    return read_count("hw.optional.arm.FEAT_DotProd") != 0;
}

bool tri_system_has_arm_i8mm(void) {
    return read_count("hw.optional.arm.FEAT_I8MM") != 0;
}

// No Mac has Intel's AMX.
bool tri_system_has_amx(void) {
    return false;
}

int tri_system_request_amx(void) {
    return ENOTSUP;
}

bool tri_system_cpu_name(char *name, size_t capacity) {
    return sysctlbyname("machdep.cpu.brand_string", name, &capacity, NULL, 0) == 0;
}

// Level 0 is the fastest kind of core.
tri_topology tri_cpu_topology(void) {
    const size_t all = read_count("hw.physicalcpu"), fast = read_count("hw.perflevel0.physicalcpu");
    return (tri_topology){.nodes = 1, .efficiency_cores = fast && fast < all ? all - fast : 0};
}

void tri_stay_on_node(size_t index) {
    (void)index;
}
