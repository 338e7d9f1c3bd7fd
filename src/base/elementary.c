#include "base/elementary.h"

#include <math.h>
#include <stdint.h>

// Unrolled, a series' reciprocals are constants.
#ifndef UNROLLED
#define UNROLLED(...) _Pragma("GCC unroll 14") for (__VA_ARGS__)
#endif

// Each constant is split in two, so that an argument loses nothing when it is reduced.
static const double LN2_HIGH = 0x1.62e42fefa39efp-1;
static const double LN2_LOW = 0x1.abc9e3b39803fp-56;
static const double HALF_PI_HIGH = 0x1.921fb54442d18p0;
static const double HALF_PI_LOW = 0x1.1a62633145c07p-54;

TRI_ELEMENTARY double tri_exp(double x) {
    if (!(x >= -700)) return isnan(x) ? x : 0;
    if (x > 700) return INFINITY;
    const double n = nearbyint(x / LN2_HIGH);
    const double r = fma(-n, LN2_LOW, fma(-n, LN2_HIGH, x));
    double series = 1;
    UNROLLED (int k = 14; k >= 1; k--) series = 1 + series * (r * (1.0 / k));
    return ldexp(series, (int)n);
}

TRI_ELEMENTARY double tri_log(double x) {
    int exponent = 0;
    double m = frexp(x, &exponent);
    if (m < 0.75) {
        m *= 2;
        exponent--;
    }
    const double z = (m - 1) / (m + 1);
    double series = 0;
    UNROLLED (int k = 25; k >= 1; k -= 2) series = 1.0 / k + series * (z * z);
    return exponent * LN2_HIGH + (2 * z) * series;
}

TRI_ELEMENTARY void tri_sincos(double x, double *sine, double *cosine) {
    const double n = nearbyint(x / HALF_PI_HIGH);
    const double r = fma(-n, HALF_PI_LOW, fma(-n, HALF_PI_HIGH, x));
    double s = 1;
    double c = 1;
    UNROLLED (int k = 18; k >= 2; k -= 2) {
        s = 1 - s * ((r * r) * (1.0 / (k * (k + 1))));
        c = 1 - c * ((r * r) * (1.0 / (k * (k - 1))));
    }
    s *= r;
    const uint32_t quadrant = (uint32_t)n;
    const double first = quadrant & 1 ? c : s, second = quadrant & 1 ? -s : c;
    *sine = quadrant & 2 ? -first : first;
    *cosine = quadrant & 2 ? -second : second;
}
