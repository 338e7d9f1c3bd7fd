// Takes the place of the CPU's own features, at link time.
#include "os/cpu.h"

unsigned __wrap_tri_cpu_features(void) {
    return TRI_CPU_AVX2 | TRI_CPU_AVXVNNI | TRI_CPU_AVX512BW | TRI_CPU_AVX512VNNI;
}
