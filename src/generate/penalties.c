#include "generate/penalties.h"

#include <float.h>
#include <math.h>

// Where the tokens that the repeat penalty covers begin.
static size_t window_start(const tritium_generation_options *options, const tri_history *history) {
    if (options->repeat_penalty == 1) return history->length;
    return history->length - tri_min(options->repeat_window, history->length);
}

static bool counts_uses(const tritium_generation_options *options) {
    return options->frequency_penalty != 0 || options->presence_penalty != 0;
}

// The same for the frequency and presence penalties.
static size_t counted_start(const tritium_generation_options *options, const tri_history *history) {
    if (!counts_uses(options)) return history->length;
    if (options->presence_window == 0) return history->prompt_length;
    return history->length - tri_min(options->presence_window, history->length);
}

bool tri_penalties_in_use(const tritium_generation_options *options) {
    return options->logit_bias_count > 0 || options->repeat_penalty != 1 || counts_uses(options);
}

void tri_penalties_request(tri_logits *logits, const tritium_generation_options *options,
                           const tri_history *history) {
    for (size_t i = 0; i < options->logit_bias_count; i++)
        tri_logits_request(logits, options->logit_bias[i].token);
    const size_t start = tri_min(window_start(options, history), counted_start(options, history));
    for (size_t i = start; i < history->length; i++) tri_logits_request(logits, history->tokens[i]);
}

// A token that is ruled out stays so, and no logit becomes +infinity.
static void change(float *logit, float value) {
    if (*logit > -INFINITY) *logit = fminf(value, FLT_MAX);
}

static void count_from(const tri_history *history, size_t start, uint32_t *occurrences) {
    for (size_t i = start; i < history->length; i++) occurrences[history->tokens[i]]++;
}

// A token's count the first time it is asked for, and 0 from then on.
static uint32_t take_count(uint32_t *occurrences, tritium_token token) {
    const uint32_t count = occurrences[token];
    occurrences[token] = 0;
    return count;
}

void tri_penalties_apply(float *logits, const tritium_generation_options *options,
                         const tri_history *history, uint32_t *occurrences) {
    for (size_t i = 0; i < options->logit_bias_count; i++) {
        float *logit = &logits[options->logit_bias[i].token];
        change(logit, *logit + options->logit_bias[i].value);
    }

    const float penalty = options->repeat_penalty;
    count_from(history, window_start(options, history), occurrences);
    for (size_t i = window_start(options, history); i < history->length; i++) {
        float *logit = &logits[history->tokens[i]];
        if (take_count(occurrences, history->tokens[i]) > 0)
            change(logit, *logit > 0 ? *logit / penalty : *logit * penalty);
    }

    count_from(history, counted_start(options, history), occurrences);
    for (size_t i = counted_start(options, history); i < history->length; i++) {
        float *logit = &logits[history->tokens[i]];
        const float count = (float)take_count(occurrences, history->tokens[i]);
        if (count > 0)
            change(logit,
                   *logit - (count * options->frequency_penalty + options->presence_penalty));
    }
}
