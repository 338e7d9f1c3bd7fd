#include "server/request/request.h"

#include <stdlib.h>

#include "base/memory.h"
#include "base/size.h"
#include "server/request/parts.h"

// Fields that cannot change an answer. `model` is one, since a server has a single model.
static const char *const WITHOUT_EFFECT[] = {
    "model",        "user",         "safety_identifier",   "metadata",
    "store",        "service_tier", "prompt_cache_key",    "prompt_cache_options",
    "cache_prompt", "prediction",   "parallel_tool_calls", "prompt_cache_retention",
};

static bool make_prompts(tri_request *request, size_t count, tri_fault *fault) {
    if (count > TRI_MAX_CHOICES / request->n)
        return TRI_REFUSE(fault, "prompt", "%zu prompts times `n` = %u is over the limit of %d",
                          count, request->n, TRI_MAX_CHOICES);
    request->prompts = tri_alloc(count, sizeof *request->prompts);
    if (!request->prompts) return TRI_EXHAUSTED(fault);
    request->prompt_count = count;
    return true;
}

// ---- /v1/completions ----

static bool read_prompt(const json_t *source, const tri_served_model *model, unsigned flags,
                        tri_prompt *prompt, tri_fault *fault) {
    if (json_is_array(source))
        return tri_read_tokens(source, "prompt", model->vocab_size, &prompt->tokens, &prompt->count,
                               fault);
    if (!json_is_string(source))
        return TRI_REFUSE(fault, "prompt",
                          "`prompt` must be a string, an array of token ids, or an array of those");
    tritium_error error;
    return tritium_tokenize(model->tokenizer, json_string_value(source), json_string_length(source),
                            flags, &prompt->tokens, &prompt->count, &error) == TRITIUM_OK ||
           TRI_REFUSE_FOR(fault, "prompt", &error);
}

static bool read_prompts(tri_fields *fields, const tri_served_model *model, tri_request *request) {
    bool bos = true;
    bool special = false;
    if (!tri_fields_flag(fields, "add_special_tokens", &bos) ||
        !tri_fields_flag(fields, "parse_special", &special))
        return false;
    const unsigned flags = (bos ? TRITIUM_ADD_BOS : 0U) | (special ? TRITIUM_SPECIAL : 0U);

    const json_t *source = tri_fields_take(fields, "prompt");
    const json_t *first = json_array_get(source, 0);
    const bool batch = first && !json_is_number(first);
    if (!make_prompts(request, batch ? json_array_size(source) : 1, fields->fault)) return false;
    for (size_t i = 0; i < request->prompt_count; i++)
        if (!read_prompt(batch ? json_array_get(source, i) : source, model, flags,
                         &request->prompts[i], fields->fault))
            return false;
    return true;
}

static bool read_completion(tri_fields *fields, const tri_served_model *model,
                            tri_request *request) {
    tritium_generation_options *options = &request->options;
    uint32_t best_of = request->n;
    if (!tri_fields_count(fields, "best_of", 1, TRI_MAX_CHOICES, &best_of) ||
        !tri_fields_flag(fields, "echo", &request->echo) ||
        !tri_fields_count(fields, "logprobs", 0, TRITIUM_MAX_TOP_LOGPROBS, &options->top_logprobs))
        return false;
    options->logprobs = tri_fields_take(fields, "logprobs") != NULL;
    options->prompt_logprobs = options->logprobs && request->echo;

    if (best_of != request->n)
        return TRI_REFUSE(fields->fault, "best_of",
                          "`best_of` is supported only when it equals `n`");
    const json_t *suffix = tri_fields_take(fields, "suffix");
    if (suffix && !tri_json_equals(suffix, ""))
        return TRI_REFUSE(fields->fault, "suffix",
                          "`suffix` is not supported: the model cannot fill in the middle");
    return read_prompts(fields, model, request);
}

// ---- /v1/chat/completions ----

static bool read_chat(tri_fields *fields, const tri_served_model *model, tri_request *request) {
    tritium_generation_options *options = &request->options;
    if (!tri_fields_flag(fields, "logprobs", &options->logprobs) ||
        !tri_fields_count(fields, "top_logprobs", 0, TRITIUM_MAX_TOP_LOGPROBS,
                          &options->top_logprobs))
        return false;
    if (options->top_logprobs && !options->logprobs)
        return TRI_REFUSE(fields->fault, "top_logprobs", "`top_logprobs` needs `logprobs`: true");
    const json_t *modalities = tri_fields_take(fields, "modalities");
    if (modalities && (json_array_size(modalities) != 1 ||
                       !tri_json_equals(json_array_get(modalities, 0), "text")))
        return TRI_REFUSE(fields->fault, "modalities", "`modalities` can only be [\"text\"]");

    if (!tri_read_messages(fields, &request->conversation) || !tri_read_tools(fields, request) ||
        !make_prompts(request, 1, fields->fault))
        return false;
    tritium_error error;
    return tri_conversation_encode(&request->conversation, model->tokenizer, model->template,
                                   &request->prompts->tokens, &request->prompts->count,
                                   &error) == TRITIUM_OK ||
           TRI_REFUSE_FOR(fields->fault, "messages", &error);
}

// ---- Both ----

static bool read_streaming(tri_fields *fields, tri_request *request) {
    const json_t *options = tri_fields_take(fields, "stream_options");
    const json_t *usage = tri_json_member(options, "include_usage");
    if ((options && !json_is_object(options)) || (usage && !json_is_boolean(usage)))
        return TRI_REFUSE(fields->fault, "stream_options",
                          "`stream_options` must be like {\"include_usage\": true}");
    request->include_usage = json_is_true(usage);
    return tri_fields_flag(fields, "stream", &request->stream);
}

static bool check_sizes(const tri_served_model *model, const tri_request *request,
                        tri_fault *fault) {
    const tritium_generation_options *options = &request->options;
    const char *param = request->api == TRI_API_CHAT ? "messages" : "prompt";
    uint64_t scored = 0;
    for (size_t i = 0; i < request->prompt_count; i++) {
        const size_t count = request->prompts[i].count;
        if (!count) return TRI_REFUSE(fault, param, "a prompt needs at least one token");
        if (count + (options->max_tokens > 0) > model->context_length) {
            tri_fault_set(fault, 400, "context_length_exceeded", param,
                          "the prompt has %zu tokens, but the context holds %u, reply included; "
                          "shorten it",
                          count, model->context_length);
            return false;
        }
        scored += tri_min(options->max_tokens, model->context_length - count);
        if (options->prompt_logprobs) scored += count;
    }
    const uint64_t scores = scored * request->n * (options->top_logprobs + 1);
    if (options->logprobs && scores > TRI_MAX_SCORES)
        return TRI_REFUSE(fault, "logprobs",
                          "the reply could hold %llu log probabilities; the limit is %d, so split "
                          "the request or lower `max_tokens`",
                          (unsigned long long)scores, TRI_MAX_SCORES);
    return true;
}

bool tri_request_parse(const tri_served_model *model, tri_api api, const void *body, size_t size,
                       tri_request *request, tri_fault *fault) {
    *request = (tri_request){.api = api, .n = 1, .options = model->defaults.completion};
    tri_fields fields;
    bool good = tri_fields_open(&fields, body, size, fault);
    for (size_t i = 0; good && i < TRI_COUNT(WITHOUT_EFFECT); i++)
        tri_fields_take(&fields, WITHOUT_EFFECT[i]);
    good = good && (api != TRI_API_CHAT || tri_read_thinking(&fields, model, request)) &&
           tri_fields_count(&fields, "n", 1, TRI_MAX_CHOICES, &request->n) &&
           read_streaming(&fields, request) && tri_read_sampling(&fields, model, request) &&
           tri_read_format(&fields, request) &&
           (api == TRI_API_CHAT ? read_chat : read_completion)(&fields, model, request) &&
           tri_fields_all_read(&fields) && check_sizes(model, request, fault);
    tri_fields_close(&fields);
    return good;
}

void tri_request_free(tri_request *request) {
    for (size_t i = 0; i < request->prompt_count; i++) free(request->prompts[i].tokens);
    for (size_t i = 0; i < TRI_MAX_STOPS; i++) free(request->stops[i]);
    free(request->prompts);
    free(request->biases);
    free(request->schema);
    tri_conversation_free(&request->conversation);
    *request = (tri_request){0};
}
