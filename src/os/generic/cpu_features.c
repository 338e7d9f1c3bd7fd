// A processor that has no kernels of its own runs the portable ones.
#include <stdio.h>

#include "os/cpu.h"

unsigned tri_cpu_features(void) {
    return 0;
}

tritium_status tri_cpu_request(unsigned features, tritium_error *error) {
    (void)features, (void)error;
    return TRITIUM_OK;
}

bool tri_cpu_prefers_one_stream(void) {
    return false;
}

void tri_cpu_name(char *name, size_t capacity) {
    snprintf(name, capacity, "unknown");
}
