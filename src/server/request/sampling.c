#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "os/entropy.h"
#include "server/request/parts.h"

enum { COMPLETION_TOKENS = 16 }; // OpenAI's default on the older route

static bool read_token_limit(tri_fields *fields, tri_request *request) {
    uint32_t older = TRITIUM_UNLIMITED;
    uint32_t newer = TRITIUM_UNLIMITED;
    if (!tri_fields_count(fields, "max_tokens", 0, INT32_MAX, &older) ||
        !tri_fields_count(fields, "max_completion_tokens", 0, INT32_MAX, &newer))
        return false;
    if (older != TRITIUM_UNLIMITED && newer != TRITIUM_UNLIMITED && older != newer)
        return TRI_REFUSE(fields->fault, "max_tokens",
                          "`max_tokens` and `max_completion_tokens` disagree; send one of them");
    const uint32_t asked = older < newer ? older : newer;
    uint32_t *limit = &request->options.max_tokens;
    if (asked != TRITIUM_UNLIMITED)
        *limit = asked;
    else if (request->api == TRI_API_COMPLETION && *limit == TRITIUM_UNLIMITED)
        *limit = COMPLETION_TOKENS;
    return true;
}

static bool read_top_k(tri_fields *fields, uint32_t *top_k) {
    if (json_integer_value(tri_fields_take(fields, "top_k")) != -1)
        return tri_fields_count(fields, "top_k", 0, INT32_MAX, top_k);
    *top_k = 0; // vLLM's clients say "off" as -1
    return true;
}

static bool read_seed(tri_fields *fields, const tri_served_model *model, tri_request *request) {
    const json_t *seed = tri_fields_take(fields, "seed");
    if (seed && !json_is_integer(seed))
        return TRI_REFUSE(fields->fault, "seed", "`seed` must be a whole number");
    request->fresh_seed = !seed && !model->seeded && request->options.temperature > 0;
    if (seed) request->options.seed = (uint64_t)json_integer_value(seed);
    // Short enough to come back unchanged from a client that holds numbers as doubles.
    if (request->fresh_seed) request->options.seed = tri_entropy() >> 16;
    return true;
}

static bool read_stops(tri_fields *fields, tri_request *request) {
    const json_t *stop = tri_fields_take(fields, "stop");
    if (!stop) return true;
    const size_t count = json_is_array(stop) ? json_array_size(stop) : 1;
    if (count > TRI_MAX_STOPS)
        return TRI_REFUSE(fields->fault, "stop", "`stop` has %zu strings; the limit is %d", count,
                          TRI_MAX_STOPS);
    for (size_t i = 0; i < count; i++) {
        const json_t *item = json_is_array(stop) ? json_array_get(stop, i) : stop;
        const size_t length = json_string_length(item);
        if (!length || length > TRI_MAX_STOP_BYTES || strlen(json_string_value(item)) != length)
            return TRI_REFUSE(fields->fault, "stop",
                              "`stop` takes strings of 1 to %d bytes, without NULs",
                              TRI_MAX_STOP_BYTES);
        request->stops[i] = tri_copy_string(json_string_value(item), length);
        if (!request->stops[i]) return TRI_EXHAUSTED(fields->fault);
    }
    request->options.stop = (const char *const *)request->stops;
    request->options.stop_count = count;
    return true;
}

static bool read_biases(tri_fields *fields, uint32_t vocab_size, tri_request *request) {
    json_t *biases = tri_fields_take(fields, "logit_bias");
    if (!biases) return true;
    if (!json_is_object(biases) || json_object_size(biases) > TRI_MAX_BIASES)
        return TRI_REFUSE(fields->fault, "logit_bias",
                          "`logit_bias` must be an object of at most %d token ids", TRI_MAX_BIASES);
    request->biases = tri_alloc(json_object_size(biases), sizeof *request->biases);
    if (!request->biases) return TRI_EXHAUSTED(fields->fault);

    size_t count = 0;
    const char *key;
    const json_t *bias;
    json_object_foreach (biases, key, bias) {
        const unsigned long id = strtoul(key, NULL, 10);
        if (!key[0] || key[strspn(key, "0123456789")] || id >= vocab_size)
            return TRI_REFUSE(fields->fault, "logit_bias",
                              "\"%.40s\" in `logit_bias` is not a token id from 0 to %u", key,
                              vocab_size - 1);
        const double value = json_number_value(bias);
        if (!json_is_number(bias) || value < -100 || value > 100)
            return TRI_REFUSE(fields->fault, "logit_bias",
                              "the `logit_bias` of token %lu must be a number from -100 to 100",
                              id);
        request->biases[count++] = (tritium_token_value){(tritium_token)id, (float)value};
    }
    request->options.logit_bias = request->biases;
    request->options.logit_bias_count = count;
    return true;
}

bool tri_read_sampling(tri_fields *fields, const tri_served_model *model, tri_request *request) {
    tritium_generation_options *options = &request->options;
    return read_token_limit(fields, request) &&
           tri_fields_number(fields, "temperature", 0, 2, &options->temperature) &&
           read_top_k(fields, &options->top_k) &&
           tri_fields_number(fields, "top_p", 0, 1, &options->top_p) &&
           tri_fields_number(fields, "min_p", 0, 1, &options->min_p) &&
           tri_fields_number(fields, "frequency_penalty", -2, 2, &options->frequency_penalty) &&
           tri_fields_number(fields, "presence_penalty", -2, 2, &options->presence_penalty) &&
           tri_fields_count(fields, "presence_window", 0, INT32_MAX, &options->presence_window) &&
           tri_fields_number(fields, "repeat_penalty", 0.01, 100, &options->repeat_penalty) &&
           tri_fields_flag(fields, "ignore_eos", &options->ignore_eos) &&
           read_seed(fields, model, request) && read_stops(fields, request) &&
           read_biases(fields, model->vocab_size, request);
}
