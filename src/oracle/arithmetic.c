#include "oracle/arithmetic.h"

#include <math.h>

static const double LN2 = 0x1.62e42fefa39efp-1;
static const double HALF_PI = 0x1.921fb54442d18p0;

float tri_oracle_sum16(const float *a, const float *b, size_t n) {
    float p[16] = {0};
    for (size_t i = 0; i < n; i++) p[i % 16] = fmaf(a[i], b[i], p[i % 16]);
    for (size_t w = 8; w >= 1; w /= 2)
        for (size_t j = 0; j < w; j++) p[j] = p[j] + p[j + w];
    return p[0];
}

double tri_oracle_sum16_f64(const double *a, const double *b, size_t n) {
    double p[16] = {0};
    for (size_t i = 0; i < n; i++) p[i % 16] = fma(a[i], b[i], p[i % 16]);
    for (size_t w = 8; w >= 1; w /= 2)
        for (size_t j = 0; j < w; j++) p[j] = p[j] + p[j + w];
    return p[0];
}

float tri_oracle_exp32(float x) {
    static const float terms[] = {1.0F / 720, 1.0F / 120, 1.0F / 24, 1.0F / 6, 1.0F / 2, 1, 1};
    if (isnan(x)) return x;
    if (x < -64) return 0;
    if (x > 88) x = 88;
    const float n = rintf(x * 0x1.715476p0F);
    const float r = fmaf(n, 0x1.05c61p-29F, fmaf(n, -0x1.62e43p-1F, x));
    float p = 1.0F / 5040;
    for (size_t i = 0; i < 7; i++) p = fmaf(p, r, terms[i]);
    return ldexpf(p, (int)n);
}

double tri_oracle_exp64(double x) {
    if (x < -700) return 0;
    if (x > 700) return INFINITY;
    const double n = rint(x / LN2);
    const double r = fma(-n, 0x1.abc9e3b39803fp-56, fma(-n, LN2, x));
    double p = 1;
    for (int k = 14; k >= 1; k--) p = 1 + p * (r * (1.0 / k));
    return ldexp(p, (int)n);
}

double tri_oracle_log64(double x) {
    int e = 0;
    double m = frexp(x, &e);
    if (m < 0.75) m *= 2, e--;
    const double z = (m - 1) / (m + 1);
    double p = 0;
    for (int k = 25; k >= 1; k -= 2) p = 1.0 / k + p * (z * z);
    return e * LN2 + (2 * z) * p;
}

void tri_oracle_sincos64(double x, double *sine, double *cosine) {
    const double n = rint(x / HALF_PI);
    const double r = fma(-n, 0x1.1a62633145c07p-54, fma(-n, HALF_PI, x));
    double s = 1, c = 1;
    for (int k = 18; k >= 2; k -= 2) {
        s = 1 - s * ((r * r) * (1.0 / (k * (k + 1))));
        c = 1 - c * ((r * r) * (1.0 / (k * (k - 1))));
    }
    s = s * r;
    const double quadrant = fmod(n, 4);
    *sine = quadrant == 0 ? s : quadrant == 1 ? c : quadrant == 2 ? -s : -c;
    *cosine = quadrant == 0 ? c : quadrant == 1 ? -s : quadrant == 2 ? -c : s;
}

// An f16 has 11 significant bits, and its finest step is 2^-24.
float tri_oracle_nearest_f16(float x) {
    if (!isfinite(x)) return x;
    int exponent = 0;
    (void)frexpf(x, &exponent);
    const int step = exponent - 11 < -24 ? -24 : exponent - 11;
    const float nearest = ldexpf(rintf(ldexpf(x, -step)), step);
    return fabsf(nearest) > 65504 ? nearest * INFINITY : nearest;
}

static float decode_f16(unsigned bits) {
    const int exponent = (int)(bits >> 10 & 31);
    const float fraction = (float)(bits & 1023);
    float value = ldexpf(1024 + fraction, exponent - 25);
    if (exponent == 0) value = ldexpf(fraction, -24);
    if (exponent == 31) value = fraction == 0 ? INFINITY : NAN;
    return bits >> 15 ? -value : value;
}

void tri_oracle_widen_row(const tri_dense *matrix, size_t row, float *out) {
    const size_t size = matrix->type == TRI_F32 ? 4 : 2;
    const uint8_t *bytes = (const uint8_t *)matrix->values + row * matrix->cols * size;
    for (size_t i = 0; i < matrix->cols; i++) {
        uint32_t bits = 0;
        for (size_t byte = 0; byte < size; byte++)
            bits |= (uint32_t)bytes[i * size + byte] << 8 * byte;
        if (matrix->type == TRI_BF16) bits <<= 16;
        memcpy(&out[i], &bits, sizeof out[i]);
        if (matrix->type == TRI_F16) out[i] = decode_f16(bits);
    }
}
