#include <stdio.h>

#include "os/cpu.h"
#include "os/system.h"

unsigned tri_cpu_features(void) {
    return TRI_CPU_NEON | (tri_system_has_arm_dot_product() ? TRI_CPU_NEONDOT : 0U) |
           (tri_system_has_arm_i8mm() ? TRI_CPU_I8MM : 0U);
}

tritium_status tri_cpu_request(unsigned features, tritium_error *error) {
    (void)features, (void)error;
    return TRITIUM_OK;
}

bool tri_cpu_prefers_one_stream(void) {
    return false;
}

void tri_cpu_name(char *name, size_t capacity) {
    if (!tri_system_cpu_name(name, capacity)) snprintf(name, capacity, "aarch64");
}
