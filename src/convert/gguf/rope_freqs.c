// Between llama3 RoPE scaling's parameters and GGUF's divisors.
#include "convert/gguf/metadata.h"

#include <math.h>

#include "base/elementary.h"

static const double TWO_PI = 6.283185307179586;
static const double TOLERANCE = 1e-5; // other writers compute the divisors in f32
static const double USUAL_HIGH_FREQ_FACTOR = 4;

static double turns_per_position(double theta, size_t pair, size_t head_dim) {
    return tri_exp(-((double)(2 * pair) / (double)head_dim) * tri_log(theta)) / TWO_PI;
}

void tri_rope_freqs_compute(const tri_rope_config *rope, size_t head_dim, float *divisors) {
    for (size_t pair = 0; pair < head_dim / 2; pair++) {
        const double turns =
            rope->original_context * turns_per_position(rope->theta, pair, head_dim);
        const double ramp =
            (turns - rope->low_freq_factor) / (rope->high_freq_factor - rope->low_freq_factor);
        const double kept = fmin(fmax(ramp, 0), 1);
        divisors[pair] = (float)(1 / ((1 - kept) / rope->factor + kept));
    }
}

static bool is_near(double value, double target) {
    return fabs(value - target) <= TOLERANCE * target;
}

static bool reproduces(const tri_rope_config *rope, const float *divisors, size_t head_dim) {
    float ours[TRI_MAX_HEAD_DIM / 2];
    tri_rope_freqs_compute(rope, head_dim, ours);
    for (size_t pair = 0; pair < head_dim / 2; pair++)
        if (!is_near(divisors[pair], ours[pair])) return false;
    return true;
}

// The share of a pair's frequency that stays unscaled. On the ramp it is linear in the frequency.
static double share_kept(double divisor, double factor) {
    return (1 / divisor - 1 / factor) / (1 - 1 / factor);
}

bool tri_rope_freqs_fit(const float *divisors, size_t head_dim, tri_rope_config *rope) {
    const double factor = divisors[head_dim / 2 - 1];
    size_t first = 0; // the ramp is [first, end)
    size_t end = head_dim / 2;
    while (first < end && is_near(divisors[first], 1)) first++;
    if (first == end) return true;
    while (end > first && is_near(divisors[end - 1], factor)) end--;
    if (first == end || !(factor > 1)) return false;

    // Only the ratios of the other three parameters matter, so the low factor may be taken as 1.
    // Two points then fix the ramp, and rounding recovers the round numbers of the original config.
    const double x0 = turns_per_position(rope->theta, first, head_dim);
    const double x1 = turns_per_position(rope->theta, end - 1, head_dim);
    const double y0 = share_kept(divisors[first], factor);
    const double y1 = share_kept(divisors[end - 1], factor);
    const double high =
        end - first == 1 ? USUAL_HIGH_FREQ_FACTOR : 1 + (x0 - x1) / (y0 * x1 - y1 * x0);
    const double rounded_high = round(high * 64) / 64;

    *rope = (tri_rope_config){.theta = rope->theta,
                              .scaling = TRI_ROPE_LLAMA3,
                              .factor = factor,
                              .low_freq_factor = 1,
                              .high_freq_factor = rounded_high,
                              .original_context = round((1 + y0 * (rounded_high - 1)) / x0)};
    if (!isfinite(high) || rounded_high <= 1) return false;
    if (reproduces(rope, divisors, head_dim)) return true;
    rope->high_freq_factor = high;
    rope->original_context = (1 + y0 * (high - 1)) / x0;
    return reproduces(rope, divisors, head_dim);
}
