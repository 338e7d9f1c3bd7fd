#include "os/entropy.h"

#include <stdatomic.h>
#include <time.h>
#include <unistd.h>

#include "base/random.h"

uint64_t tri_entropy(void) {
    static atomic_uint calls;
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    const uint64_t when = (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
    const uint64_t who = (uint64_t)getpid() << 32 | atomic_fetch_add(&calls, 1);
    return tri_mix64(tri_mix64(when) ^ who);
}
