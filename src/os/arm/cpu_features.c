#include <stdio.h>

#include "os/cpu.h"
#include "os/system.h"

unsigned tri_cpu_features(void) {
    return TRI_CPU_NEON | (tri_system_has_arm_dot_product() ? TRI_CPU_NEONDOT : 0U);
}

void tri_cpu_name(char *name, size_t capacity) {
    if (!tri_system_cpu_name(name, capacity)) snprintf(name, capacity, "aarch64");
}
