#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/size.h"
#include "server/request/request.h"

// llama.cpp and Ollama say "no limit" as -1, and "until the context is full" as -2.
static bool read_token_limit(tri_fields *fields, uint32_t *limit) {
    static const char *const NAMES[] = {"max_tokens", "max_completion_tokens", "n_predict",
                                        "num_predict"};
    const char *earlier = NULL;
    for (size_t i = 0; i < TRI_COUNT(NAMES); i++) {
        const json_t *given = tri_fields_take(fields, NAMES[i]);
        if (!given) continue;
        uint32_t asked = TRITIUM_UNLIMITED;
        const json_int_t number = json_integer_value(given);
        if (number != -1 && number != -2 &&
            !tri_fields_count(fields, NAMES[i], 0, INT32_MAX, &asked))
            return false;
        if (earlier && asked != *limit)
            return TRI_REFUSE(fields->fault, earlier, "`%s` and `%s` disagree; send one of them",
                              earlier, NAMES[i]);
        earlier = NAMES[i];
        *limit = asked;
    }
    return true;
}

static bool read_top_k(tri_fields *fields, uint32_t *top_k) {
    if (json_integer_value(tri_fields_take(fields, "top_k")) != -1)
        return tri_fields_count(fields, "top_k", 0, INT32_MAX, top_k);
    *top_k = 0; // vLLM's clients say "off" as -1
    return true;
}

// vLLM's `repetition_penalty` looks at the whole context, as does a `repeat_last_n` of -1.
static bool read_repetition(tri_fields *fields, tri_request *request) {
    tritium_generation_options *options = &request->options;
    const json_t *window = tri_fields_take(fields, "repeat_last_n");
    const bool whole = json_integer_value(window) == -1;
    if (whole || tri_fields_take(fields, "repetition_penalty"))
        options->repeat_window = request->model->context_length;
    return tri_fields_number(fields, "repetition_penalty", 0.01, 100, &options->repeat_penalty) &&
           tri_fields_number(fields, "repeat_penalty", 0.01, 100, &options->repeat_penalty) &&
           (whole ||
            tri_fields_count(fields, "repeat_last_n", 0, INT32_MAX, &options->repeat_window));
}

static bool read_seed(tri_fields *fields, tri_request *request) {
    const json_t *seed = tri_fields_take(fields, "seed");
    if (!seed) return true;
    if (!json_is_integer(seed))
        return TRI_REFUSE(fields->fault, "seed",
                          "`seed` must be a whole number of at most 64 bits");
    if (json_integer_value(seed) == -1) return true; // "any", to llama.cpp, vLLM and Ollama
    request->options.seed = (uint64_t)json_integer_value(seed);
    request->seeded = true;
    return true;
}

bool tri_request_set_stops(tri_request *request, const json_t *stops, const char *param,
                           tri_fault *fault) {
    if (!stops) return true;
    const size_t given = json_is_array(stops) ? json_array_size(stops) : 1;
    if (given > TRI_MAX_STOPS)
        return TRI_REFUSE(fault, param, "`%s` has %zu strings; the limit is %d", param, given,
                          TRI_MAX_STOPS);
    size_t count = 0;
    for (size_t i = 0; i < given; i++) {
        const json_t *item = json_is_array(stops) ? json_array_get(stops, i) : stops;
        const char *text = json_string_value(item);
        const size_t length = json_string_length(item);
        if (!text || length > TRI_MAX_STOP_BYTES || strlen(text) != length)
            return TRI_REFUSE(fault, param, "`%s` takes strings of at most %d bytes, without NULs",
                              param, TRI_MAX_STOP_BYTES);
        if (!length) continue; // an empty box in a client's settings
        free(request->stops[count]);
        request->stops[count] = tri_copy_string(text, length);
        if (!request->stops[count++]) return TRI_DENY_NO_MEMORY(fault);
    }
    request->options.stop = (const char *const *)request->stops;
    request->options.stop_count = count;
    return true;
}

// llama.cpp bans a token with false.
static bool add_bias(tri_request *request, const char *key, const json_t *bias, tri_fault *fault) {
    const uint32_t vocab_size = request->model->vocab_size;
    const unsigned long id = strtoul(key, NULL, 10);
    if (!key[0] || key[strspn(key, "0123456789")] || id >= vocab_size)
        return TRI_REFUSE(fault, "logit_bias",
                          "\"%.40s\" in `logit_bias` is not a token id from 0 to %u", key,
                          vocab_size - 1);
    const double value = json_number_value(bias);
    if (!json_is_false(bias) && (!json_is_number(bias) || value < -100 || value > 100))
        return TRI_REFUSE(fault, "logit_bias",
                          "the `logit_bias` of token %lu must be a number from -100 to 100", id);
    request->biases[request->options.logit_bias_count++] =
        (tritium_token_value){(tritium_token)id, json_is_false(bias) ? -INFINITY : (float)value};
    return true;
}

// An object, or llama.cpp's array of pairs.
static bool read_biases(tri_fields *fields, tri_request *request) {
    json_t *biases = tri_fields_take(fields, "logit_bias");
    if (!biases) return true;
    const size_t count = json_object_size(biases) + json_array_size(biases);
    if (!(json_is_object(biases) || json_is_array(biases)) || count > TRI_MAX_BIASES)
        return TRI_REFUSE(fields->fault, "logit_bias",
                          "`logit_bias` must be an object of at most %d token ids", TRI_MAX_BIASES);
    free(request->biases);
    request->options.logit_bias = request->biases = tri_alloc(count, sizeof *request->biases);
    request->options.logit_bias_count = 0;
    if (!request->biases) return TRI_DENY_NO_MEMORY(fields->fault);

    const char *key;
    const json_t *bias;
    json_object_foreach (biases, key, bias) {
        if (!add_bias(request, key, bias, fields->fault)) return false;
    }
    for (size_t i = 0; i < json_array_size(biases); i++) {
        const json_t *pair = json_array_get(biases, i);
        if (json_array_size(pair) != 2 || !json_is_integer(json_array_get(pair, 0)))
            return TRI_REFUSE(fields->fault, "logit_bias",
                              "`logit_bias[%zu]` must be a token id and its bias", i);
        char id[32];
        snprintf(id, sizeof id, "%lld", (long long)json_integer_value(json_array_get(pair, 0)));
        if (!add_bias(request, id, json_array_get(pair, 1), fields->fault)) return false;
    }
    return true;
}

bool tri_read_sampling(tri_fields *fields, tri_request *request) {
    tritium_generation_options *options = &request->options;
    return read_token_limit(fields, &options->max_tokens) &&
           tri_fields_number(fields, "temperature", 0, 2, &options->temperature) &&
           read_top_k(fields, &options->top_k) &&
           tri_fields_number(fields, "top_p", 0, 1, &options->top_p) &&
           tri_fields_number(fields, "min_p", 0, 1, &options->min_p) &&
           tri_fields_number(fields, "frequency_penalty", -2, 2, &options->frequency_penalty) &&
           tri_fields_number(fields, "presence_penalty", -2, 2, &options->presence_penalty) &&
           tri_fields_count(fields, "presence_window", 0, INT32_MAX, &options->presence_window) &&
           read_repetition(fields, request) &&
           tri_fields_flag(fields, "ignore_eos", &options->ignore_eos) &&
           read_seed(fields, request) &&
           tri_request_set_stops(request, tri_fields_take(fields, "stop"), "stop", fields->fault) &&
           read_biases(fields, request);
}
