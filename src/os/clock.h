#pragma once

#include <stdbool.h>
#include <time.h>

// Seconds on a clock that never steps back.
double tri_now(void);

void tri_sleep(double seconds);

// The date and the time of day, in the local time zone.
bool tri_local_time(struct tm *now);
