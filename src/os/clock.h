#pragma once

// Seconds on a clock that never steps back.
double tri_now(void);

void tri_sleep(double seconds);
