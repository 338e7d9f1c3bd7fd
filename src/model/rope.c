#include "model/rope.h"

#include <math.h>

#include <string.h>

#include "base/elementary.h"
#include "base/error.h"
#include "model/config_fields.h"
#include "model/family.h"

static const double TWO_PI = 6.283185307179586;

// ---- Settings ----

static tritium_status read_llama3(const json_t *parameters, tri_rope_config *rope,
                                  tritium_error *error) {
    TRI_TRY(tri_field_required_number(parameters, "low_freq_factor", 1e-3, &rope->low_freq_factor,
                                      error));
    TRI_TRY(tri_field_required_number(parameters, "high_freq_factor", 1e-3, &rope->high_freq_factor,
                                      error));
    if (rope->high_freq_factor <= rope->low_freq_factor)
        return TRI_FAIL(error, TRITIUM_BAD_FILE, "high_freq_factor must exceed low_freq_factor");
    return tri_field_required_number(parameters, "original_max_position_embeddings", 1,
                                     &rope->original_context, error);
}

static double yarn_amplitude(double factor, double weight) {
    return (0.1 * weight) * tri_log(factor) + 1;
}

static tritium_status read_yarn(const json_t *parameters, size_t context, tri_rope_config *rope,
                                tritium_error *error) {
    rope->original_context = (double)context;
    rope->beta_fast = 32;
    rope->beta_slow = 1;
    rope->truncate = true;
    TRI_TRY(tri_field_number(parameters, "original_max_position_embeddings", 1, 1e9,
                             &rope->original_context, error));
    TRI_TRY(tri_field_number(parameters, "beta_fast", 1e-3, 1e9, &rope->beta_fast, error));
    TRI_TRY(tri_field_number(parameters, "beta_slow", 1e-3, 1e9, &rope->beta_slow, error));
    TRI_TRY(tri_field_flag(parameters, "truncate", &rope->truncate, error));
    if (rope->theta == 1)
        return TRI_FAIL(error, TRITIUM_BAD_FILE, "YaRN needs a rope_theta above 1");

    double weight = 0, all_weight = 0;
    TRI_TRY(tri_field_number(parameters, "mscale", 0, 1e3, &weight, error));
    TRI_TRY(tri_field_number(parameters, "mscale_all_dim", 0, 1e3, &all_weight, error));
    rope->attention_factor =
        weight > 0 && all_weight > 0
            ? yarn_amplitude(rope->factor, weight) / yarn_amplitude(rope->factor, all_weight)
            : yarn_amplitude(rope->factor, 1);
    return tri_field_number(parameters, "attention_factor", 1e-3, 1e3, &rope->attention_factor,
                            error);
}

static tritium_status read_dim(const json_t *root, const json_t *parameters, tri_config *config,
                               tritium_error *error) {
    const double usual = config->traits->rotary_share;
    double share = usual;
    TRI_TRY(tri_field_number(root, "partial_rotary_factor", 0, 1, &share, error));
    TRI_TRY(tri_field_number(parameters, "partial_rotary_factor", 0, 1, &share, error));
    config->rope.dim = (size_t)((double)config->head_dim * share);
    // Only a family that rotates a part of each head reads this setting in transformers.
    if (share == 1 || (usual < 1 && config->rope.dim > 0 && config->rope.dim % 2 == 0))
        return TRITIUM_OK;
    return TRI_FAIL(error, TRITIUM_UNSUPPORTED,
                    "a partial_rotary_factor of %g is not supported in this %s model", share,
                    config->family);
}

// transformers 4 writes rope_theta and rope_scaling; transformers 5 has both in rope_parameters.
tritium_status tri_rope_config_read(const json_t *root, tri_config *config, tritium_error *error) {
    static const char *const TYPES[] = {[TRI_ROPE_PLAIN] = "default",
                                        [TRI_ROPE_LINEAR] = "linear",
                                        [TRI_ROPE_LLAMA3] = "llama3",
                                        [TRI_ROPE_YARN] = "yarn"};
    tri_rope_config *rope = &config->rope;
    const json_t *parameters = NULL;
    const char *type = "default";
    TRI_TRY(tri_field_object(root, "rope_parameters", &parameters, error));
    TRI_TRY(tri_field_object(root, "rope_scaling", &parameters, error));
    TRI_TRY(tri_field_number(root, "rope_theta", 1, 1e15, &rope->theta, error));
    TRI_TRY(tri_field_number(parameters, "rope_theta", 1, 1e15, &rope->theta, error));
    TRI_TRY(tri_field_string(parameters, "type", &type, error));
    TRI_TRY(tri_field_string(parameters, "rope_type", &type, error));
    TRI_TRY(read_dim(root, parameters, config, error));

    size_t scaling = 0;
    while (scaling < TRI_COUNT(TYPES) && strcmp(type, TYPES[scaling]) != 0) scaling++;
    if (scaling == TRI_COUNT(TYPES))
        return TRI_FAIL(error, TRITIUM_UNSUPPORTED,
                        "the RoPE scaling %s is not supported; linear, llama3 and yarn are", type);
    rope->scaling = (tri_rope_scaling)scaling;
    rope->factor = 1;
    if (rope->scaling == TRI_ROPE_PLAIN) return TRITIUM_OK;
    TRI_TRY(tri_field_required_number(parameters, "factor", 1, &rope->factor, error));
    if (rope->scaling == TRI_ROPE_LLAMA3) return read_llama3(parameters, rope, error);
    if (rope->scaling == TRI_ROPE_YARN) return read_yarn(parameters, config->context, rope, error);
    return TRITIUM_OK;
}

// ---- Frequencies. Llama 3 and YaRN divide the low ones, keep the high, and blend the rest ----

static double within_unit(double x) {
    return fmin(fmax(x, 0), 1);
}

static double llama3_kept(const tri_rope_config *rope, double frequency) {
    const double rotations = (rope->original_context * frequency) / TWO_PI;
    return within_unit((rotations - rope->low_freq_factor) /
                       (rope->high_freq_factor - rope->low_freq_factor));
}

// The pair that makes this many rotations over the original context.
static double pair_with_rotations(const tri_rope_config *rope, double rotations) {
    return ((double)rope->dim * tri_log(rope->original_context / (rotations * TWO_PI))) /
           (2 * tri_log(rope->theta));
}

static double yarn_kept(const tri_rope_config *rope, size_t pair) {
    double low = pair_with_rotations(rope, rope->beta_fast);
    double high = pair_with_rotations(rope, rope->beta_slow);
    low = fmax(rope->truncate ? floor(low) : low, 0);
    high = fmin(rope->truncate ? ceil(high) : high, (double)rope->dim - 1);
    if (high == low) high += 0.001;
    return 1 - within_unit(((double)pair - low) / (high - low));
}

static double scaled(const tri_rope_config *rope, size_t pair, double frequency) {
    if (rope->scaling == TRI_ROPE_PLAIN) return frequency;
    if (rope->scaling == TRI_ROPE_LINEAR) return frequency / rope->factor;
    const double kept =
        rope->scaling == TRI_ROPE_YARN ? yarn_kept(rope, pair) : llama3_kept(rope, frequency);
    return ((1 - kept) * frequency) / rope->factor + kept * frequency;
}

void tri_rope_frequencies(const tri_rope_config *rope, float *frequencies) {
    const double log_theta = tri_log(rope->theta);
    for (size_t j = 0; j < rope->dim / 2; j++) {
        const double exponent = (double)(2 * j) / (double)rope->dim;
        frequencies[j] = (float)scaled(rope, j, tri_exp(-exponent * log_theta));
    }
}
