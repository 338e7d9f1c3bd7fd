#include "os/clock.h"

#include <time.h>

double tri_now(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

void tri_sleep(double seconds) {
    const time_t whole = (time_t)seconds;
    const struct timespec span = {whole, (long)((seconds - (double)whole) * 1e9)};
    nanosleep(&span, NULL);
}
