// A generation's options: the model's defaults, and the limits on what a caller may ask.
#include <float.h>
#include <math.h>

#include "base/error.h"
#include "base/version.h"
#include "generate/generation.h"
#include "model/model.h"

// With the token before them, fifteen drafted ones make a pass of sixteen.
enum { DEFAULT_DRAFT = 15, DEFAULT_REPEAT_WINDOW = 64 };

static const float MOST_PENALTY = 1e6F;

static tritium_generation_options defaults_of(const tritium_model *model) {
    return (tritium_generation_options){.size = sizeof(tritium_generation_options),
                                        .max_tokens = TRITIUM_UNLIMITED,
                                        .repeat_penalty = model->defaults.repeat_penalty,
                                        .repeat_window = DEFAULT_REPEAT_WINDOW,
                                        .presence_penalty = model->defaults.presence_penalty,
                                        .temperature = model->defaults.temperature,
                                        .top_k = model->defaults.top_k,
                                        .top_p = model->defaults.top_p,
                                        .min_p = model->defaults.min_p,
                                        .draft = DEFAULT_DRAFT,
                                        .presence_window = model->defaults.presence_window,
                                        .think_budget = TRITIUM_UNLIMITED};
}

void tritium_generation_defaults(const tritium_model *model, tritium_generation_options *options) {
    const tritium_generation_options defaults = defaults_of(model);
    tri_struct_export(options, &defaults, sizeof defaults);
}

static tritium_generation_options chat_defaults_of(const tritium_model *model, bool thinking) {
    tritium_generation_options defaults = defaults_of(model);
    defaults.split_reasoning = true;
    if (!thinking && tri_model_reasons(model)) defaults.think_budget = 0;
    if (!thinking && model->defaults.has_two_modes) {
        defaults.temperature = model->defaults.without_thinking.temperature;
        defaults.top_p = model->defaults.without_thinking.top_p;
        defaults.presence_penalty = model->defaults.without_thinking.presence_penalty;
    }
    return defaults;
}

void tritium_generation_chat_defaults(const tritium_model *model, bool thinking,
                                      tritium_generation_options *options) {
    const tritium_generation_options defaults = chat_defaults_of(model, thinking);
    tri_struct_export(options, &defaults, sizeof defaults);
}

static tritium_status check_range(const char *name, float value, float low, float high,
                                  const char *allowed, tritium_error *error) {
    if (value >= low && value <= high) return TRITIUM_OK;
    return TRI_FAIL(error, TRITIUM_BAD_ARGUMENT, "%s is %g, but must be %s", name, (double)value,
                    allowed);
}

static tritium_status check_numbers(const tritium_generation_options *options,
                                    tritium_error *error) {
    TRI_TRY(check_range("temperature", options->temperature, 0, FLT_MAX, "0 or more", error));
    TRI_TRY(check_range("top_p", options->top_p, 0, 1, "from 0 to 1", error));
    TRI_TRY(check_range("min_p", options->min_p, 0, 1, "from 0 to 1", error));
    TRI_TRY(check_range("repeat_penalty", options->repeat_penalty, FLT_MIN, FLT_MAX,
                        "above 0 (1 is off)", error));
    TRI_TRY(check_range("frequency_penalty", options->frequency_penalty, -MOST_PENALTY,
                        MOST_PENALTY, "within a million of 0", error));
    TRI_TRY(check_range("presence_penalty", options->presence_penalty, -MOST_PENALTY, MOST_PENALTY,
                        "within a million of 0", error));
    if (options->top_logprobs > TRITIUM_MAX_TOP_LOGPROBS)
        return TRI_FAIL(error, TRITIUM_BAD_ARGUMENT, "top_logprobs is %u, but must be at most %d",
                        (unsigned)options->top_logprobs, TRITIUM_MAX_TOP_LOGPROBS);
    if (options->top_logprobs > 0 && !options->logprobs && !options->prompt_logprobs)
        return TRI_FAIL(error, TRITIUM_BAD_ARGUMENT,
                        "top_logprobs needs logprobs or prompt_logprobs");
    return TRITIUM_OK;
}

static tritium_status check_biases(const tritium_generation_options *options, size_t vocab,
                                   tritium_error *error) {
    if (options->logit_bias_count > 0 && !options->logit_bias)
        return TRI_FAIL(error, TRITIUM_BAD_ARGUMENT, "logit_bias is NULL, but its count is not 0");
    for (size_t i = 0; i < options->logit_bias_count; i++) {
        const tritium_token_value bias = options->logit_bias[i];
        if (bias.token < 0 || (size_t)bias.token >= vocab)
            return TRI_FAIL(error, TRITIUM_BAD_ARGUMENT,
                            "logit_bias names token %d, but the model's ids run from 0 to %zu",
                            (int)bias.token, vocab - 1);
        TRI_TRY(check_range("a value of logit_bias", bias.value, -INFINITY, FLT_MAX,
                            "finite, or -infinity to ban the token", error));
    }
    return TRITIUM_OK;
}

// Without `split_reasoning` a budget of 0 is allowed, since TRITIUM_INIT leaves that value.
static tritium_status check_think_budget(const tritium_model *model,
                                         const tritium_generation_options *options,
                                         tritium_error *error) {
    if (options->think_budget == TRITIUM_UNLIMITED) return TRITIUM_OK;
    if (!options->split_reasoning && options->think_budget > 0)
        return TRI_FAIL(error, TRITIUM_BAD_ARGUMENT, "think_budget needs split_reasoning");
    if (!options->split_reasoning || tri_model_reasons(model)) return TRITIUM_OK;
    return TRI_FAIL(error, TRITIUM_UNSUPPORTED,
                    "this model does not reason: its vocabulary lacks <think> or </think>; leave "
                    "out the thinking budget");
}

tritium_status tri_generation_options_import(const tritium_model *model,
                                             const tritium_generation_options *theirs,
                                             tritium_generation_options *options,
                                             tritium_error *error) {
    *options = defaults_of(model);
    TRI_TRY(tri_struct_import(options, sizeof *options, theirs, error));
    TRI_TRY(check_numbers(options, error));
    TRI_TRY(check_think_budget(model, options, error));
    TRI_TRY(check_biases(options, model->config.vocab, error));
    for (size_t i = 0; i < options->stop_count; i++)
        if (!options->stop || !options->stop[i])
            return TRI_FAIL(error, TRITIUM_BAD_ARGUMENT, "stop string %zu is NULL", i);
    if ((options->stop_count > 0 || options->json_schema || options->tools) && !model->tokenizer)
        return TRI_FAIL(
            error, TRITIUM_BAD_ARGUMENT,
            "stop strings, tools and JSON schemas need a tokenizer, and this model has none; "
            "give it a tokenizer.json");
    return TRITIUM_OK;
}
