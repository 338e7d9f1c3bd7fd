#include "model/rope.h"

#include <math.h>

#include "base/elementary.h"

static const double TWO_PI = 6.283185307179586;

static double scaled(const tri_rope_config *rope, double frequency) {
    if (rope->scaling == TRI_ROPE_PLAIN) return frequency;
    if (rope->scaling == TRI_ROPE_LINEAR) return frequency / rope->factor;

    // Llama 3 slows the long waves, keeps the short ones, and mixes those between.
    const double turns = (rope->original_context * frequency) / TWO_PI;
    const double ramp =
        (turns - rope->low_freq_factor) / (rope->high_freq_factor - rope->low_freq_factor);
    const double kept = fmin(fmax(ramp, 0), 1);
    return ((1 - kept) * frequency) / rope->factor + kept * frequency;
}

void tri_rope_frequencies(const tri_config *config, float *frequencies) {
    const double log_theta = tri_log(config->rope.theta);
    for (size_t j = 0; j < config->head_dim / 2; j++) {
        const double exponent = (double)(2 * j) / (double)config->head_dim;
        frequencies[j] = (float)scaled(&config->rope, tri_exp(-exponent * log_theta));
    }
}

void tri_rope_rotation(const float *frequencies, size_t pairs, size_t position, float *rotation) {
    for (size_t j = 0; j < pairs; j++) {
        double sine;
        double cosine;
        tri_sincos((float)position * frequencies[j], &sine, &cosine);
        rotation[j] = (float)cosine;
        rotation[pairs + j] = (float)sine;
    }
}
