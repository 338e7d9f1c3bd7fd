// At link time, makes `amx` the CPU's only vector set, and the one that an engine gets unasked.
#include "kernel/kernel.h"
#include "os/cpu.h"

unsigned __wrap_tri_cpu_features(void) {
    return TRI_CPU_AMX;
}

tritium_status __real_tri_kernels_find(const char *name, const tri_kernels **kernels,
                                       tritium_error *error);

tritium_status __wrap_tri_kernels_find(const char *name, const tri_kernels **kernels,
                                       tritium_error *error) {
    return __real_tri_kernels_find(name ? name : "amx", kernels, error);
}
