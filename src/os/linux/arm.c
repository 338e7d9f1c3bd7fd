// What Linux says about an ARM core.
#include <stdio.h>
#include <sys/auxv.h>

#include "os/system.h"

bool tri_system_has_arm_dot_product(void) {
    enum { ASIMD_DOT_PRODUCT = 1 << 20 }; // HWCAP_ASIMDDP, which only ARM's headers have
    return getauxval(AT_HWCAP) & ASIMD_DOT_PRODUCT;
}

bool tri_system_has_arm_i8mm(void) {
    enum { INT8_MATRICES = 1 << 13 }; // HWCAP2_I8MM
    return getauxval(AT_HWCAP2) & INT8_MATRICES;
}

// The cores carry no name; a board's device tree does.
bool tri_system_cpu_name(char *name, size_t capacity) {
    FILE *board = fopen("/proc/device-tree/model", "re");
    if (!board) return false;
    const bool named = fgets(name, (int)capacity, board) != NULL;
    fclose(board);
    return named;
}
