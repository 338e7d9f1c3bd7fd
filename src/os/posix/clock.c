#include "os/clock.h"

#include "os/posix/posix.h"

double tri_now(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

struct timespec tri_posix_timespec(double seconds) {
    const time_t whole = (time_t)seconds;
    return (struct timespec){whole, (long)((seconds - (double)whole) * 1e9)};
}

void tri_sleep(double seconds) {
    const struct timespec span = tri_posix_timespec(seconds);
    nanosleep(&span, NULL);
}

bool tri_local_time(struct tm *now) {
    const time_t seconds = time(NULL);
    return localtime_r(&seconds, now) != NULL;
}
