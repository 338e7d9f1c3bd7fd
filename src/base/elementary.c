#include "base/elementary.h"

#include <math.h>
#include <stdint.h>

// Each constant is split in two, so that an argument loses nothing when it is reduced.
static const double LN2_HIGH = 0x1.62e42fefa39efp-1;
static const double LN2_LOW = 0x1.abc9e3b39803fp-56;
static const double HALF_PI_HIGH = 0x1.921fb54442d18p0;
static const double HALF_PI_LOW = 0x1.1a62633145c07p-54;

double tri_exp(double x) {
    if (!(x >= -700)) return isnan(x) ? x : 0;
    if (x > 700) return INFINITY;
    const double n = nearbyint(x / LN2_HIGH);
    const double r = fma(-n, LN2_LOW, fma(-n, LN2_HIGH, x));
    double series = 1;
#pragma GCC unroll 14
    for (int k = 14; k >= 1; k--) series = 1 + series * (r * (1.0 / k));
    return ldexp(series, (int)n);
}

double tri_log(double x) {
    int exponent;
    double m = frexp(x, &exponent);
    if (m < 0.75) {
        m *= 2;
        exponent--;
    }
    const double z = (m - 1) / (m + 1);
    double series = 0;
#pragma GCC unroll 13
    for (int k = 25; k >= 1; k -= 2) series = 1.0 / k + series * (z * z);
    return exponent * LN2_HIGH + (2 * z) * series;
}

void tri_sincos(double x, double *sine, double *cosine) {
    const double n = nearbyint(x / HALF_PI_HIGH);
    const double r = fma(-n, HALF_PI_LOW, fma(-n, HALF_PI_HIGH, x));
    double s = 1;
    double c = 1;
#pragma GCC unroll 9
    for (int k = 18; k >= 2; k -= 2) {
        s = 1 - s * ((r * r) * (1.0 / (k * (k + 1))));
        c = 1 - c * ((r * r) * (1.0 / (k * (k - 1))));
    }
    s *= r;
    const double by_quadrant[4] = {s, c, -s, -c};
    const uint32_t quadrant = (uint32_t)n;
    *sine = by_quadrant[quadrant % 4];
    *cosine = by_quadrant[(quadrant + 1) % 4];
}
