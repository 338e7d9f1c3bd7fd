#include "os/clock.h"

#include <math.h>

#include "os/windows/win32.h"

double tri_now(void) {
    LARGE_INTEGER ticks, frequency;
    QueryPerformanceCounter(&ticks);
    QueryPerformanceFrequency(&frequency);
    return (double)ticks.QuadPart / (double)frequency.QuadPart;
}

void tri_sleep(double seconds) {
    Sleep((DWORD)ceil(seconds * 1e3));
}

bool tri_local_time(struct tm *now) {
    const time_t seconds = time(NULL);
    return localtime_s(now, &seconds) == 0;
}
