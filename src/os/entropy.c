#include "os/entropy.h"

#include <stdatomic.h>
#include <time.h>

#include "base/random.h"
#include "os/clock.h"
#include "os/system.h"

uint64_t tri_entropy(void) {
    static atomic_uint calls;
    const uint64_t when = tri_mix64((uint64_t)time(NULL)) ^ (uint64_t)(tri_now() * 1e9);
    const uint64_t who = (uint64_t)tri_system_process_id() << 32 | atomic_fetch_add(&calls, 1);
    return tri_mix64(tri_mix64(when) ^ who);
}
