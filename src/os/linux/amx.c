// Linux lets a process use AMX's tiles only once it has asked: they add 8 kB to a signal's frame.
#include <errno.h>
#include <stdint.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "os/system.h"

#ifdef __x86_64__
// ARCH_GET_XCOMP_SUPP, ARCH_REQ_XCOMP_PERM and XFEATURE_XTILEDATA, which older headers lack.
enum { GET_SUPPORTED = 0x1021, REQUEST_PERMISSION = 0x1023, TILE_DATA = 18 };

// A sandbox may show the processor's tiles and yet not know this call.
bool tri_system_has_amx(void) {
    uint64_t supported = 0;
    return syscall(SYS_arch_prctl, (long)GET_SUPPORTED, &supported) == 0 &&
           supported >> TILE_DATA & 1;
}

int tri_system_request_amx(void) {
    return syscall(SYS_arch_prctl, (long)REQUEST_PERMISSION, (long)TILE_DATA) == 0 ? 0 : errno;
}
#endif
