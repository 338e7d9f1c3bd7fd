// The bodies of chat completions and completions, with the fields that vLLM and llama.cpp add.
#include "base/size.h"
#include "server/driver.h"
#include "server/openai/openai.h"
#include "server/openai/reply.h"

enum { COMPLETION_TOKENS = 16 }; // OpenAI's default on the older route

// Fields that cannot change an answer.
static const char *const WITHOUT_EFFECT[] = {
    "user",         "safety_identifier", "metadata",         "store",
    "service_tier", "prediction",        "prompt_cache_key", "prompt_cache_options",
    "cache_prompt", "keep_alive",        "id_slot",          "prompt_cache_retention",
    "request_id",   "priority",          "cache_salt",       "parallel_tool_calls",
};

static bool read_streaming(tri_fields *fields, tri_request *request) {
    const json_t *options = tri_fields_take(fields, "stream_options");
    const json_t *usage = tri_json_member(options, "include_usage");
    if ((options && !json_is_object(options)) || (usage && !json_is_boolean(usage)))
        return TRI_REFUSE(fields->fault, "stream_options",
                          "`stream_options` must be like {\"include_usage\": true}");
    ((tri_openai_state *)request->state)->include_usage = json_is_true(usage);
    return tri_fields_flag(fields, "stream", &request->stream);
}

static bool read_format(tri_fields *fields, tri_request *request) {
    const json_t *format = tri_fields_take(fields, "response_format");
    if (!format) return true;
    const json_t *type = json_object_get(format, "type");
    request->options.json_schema = NULL; // the server's default
    if (tri_json_equals(type, "text")) return true;

    // llama.cpp takes a schema beside the type.
    const json_t *wrapper = tri_json_member(format, "json_schema");
    const json_t *holder = wrapper ? wrapper : format;
    const json_t *schema = tri_json_member(holder, "schema");
    const bool known = tri_json_equals(type, "json_object") ||
                       (tri_json_equals(type, "json_schema") && (wrapper || schema));
    if (!known || !json_is_object(holder) || (schema && !json_is_object(schema)))
        return TRI_REFUSE(fields->fault, "response_format",
                          "`response_format` must be {\"type\": \"text\"}, {\"type\": "
                          "\"json_object\"} or {\"type\": \"json_schema\", \"json_schema\": "
                          "{\"name\": ..., \"schema\": {...}}}");
    return tri_request_set_schema(request, schema, json_is_true(json_object_get(holder, "strict")),
                                  "response_format", fields->fault);
}

static bool read_common(tri_fields *fields, tri_request *request) {
    for (size_t i = 0; i < TRI_COUNT(WITHOUT_EFFECT); i++)
        tri_fields_take(fields, WITHOUT_EFFECT[i]);
    return tri_fields_count(fields, "n", 1, TRI_MAX_CHOICES, &request->n) &&
           read_streaming(fields, request) && tri_read_sampling(fields, request) &&
           read_format(fields, request);
}

// ---- /v1/completions ----

static bool read_prompts(tri_fields *fields, tri_request *request) {
    bool bos = true;
    bool special = false;
    if (!tri_fields_flag(fields, "add_special_tokens", &bos) ||
        !tri_fields_flag(fields, "parse_special", &special))
        return false;
    const unsigned flags = (bos ? TRITIUM_ADD_BOS : 0U) | (special ? TRITIUM_SPECIAL : 0U);
    return tri_request_begin_completion(request, tri_fields_take(fields, "prompt"), flags,
                                        fields->fault);
}

static bool read_completion(tri_fields *fields, tri_request *request) {
    tritium_generation_options *options = &request->options;
    if (!read_prompts(fields, request)) return false;
    if (options->max_tokens == TRITIUM_UNLIMITED) options->max_tokens = COMPLETION_TOKENS;
    if (!read_common(fields, request)) return false;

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
    return true;
}

// ---- /v1/chat/completions ----

static bool read_thinking(tri_fields *fields, tri_request *request) {
    tri_fault *fault = fields->fault;
    json_t *kwargs = tri_fields_take(fields, "chat_template_kwargs");
    const json_t *effort = tri_fields_take(fields, "reasoning_effort");
    if (effort && !json_is_string(effort))
        return TRI_REFUSE(fault, "reasoning_effort",
                          "`reasoning_effort` must be a string, such as \"low\"");
    const bool decides = effort && !tri_json_member(kwargs, "reasoning_effort");
    const tri_thinking thinking = {json_string_value(effort), kwargs,
                                   decides ? "reasoning_effort" : "chat_template_kwargs"};
    if (!tri_request_begin_chat(request, thinking, fault)) return false;

    if (tri_fields_take(fields, "think_budget") && !request->model->reasons)
        return TRI_REFUSE(fault, "think_budget",
                          "this model does not reason; leave out `think_budget`");
    return tri_fields_count(fields, "think_budget", 0, INT32_MAX, &request->options.think_budget);
}

static bool read_chat(tri_fields *fields, tri_request *request) {
    static const char *const PARTS[] = {"messages",
                                        "tools",
                                        "tool_choice",
                                        "parallel_tool_calls",
                                        "continue_final_message",
                                        "add_generation_prompt"};
    tritium_generation_options *options = &request->options;
    if (!read_thinking(fields, request) || !read_common(fields, request) ||
        !tri_fields_flag(fields, "logprobs", &options->logprobs) ||
        !tri_fields_count(fields, "top_logprobs", 0, TRITIUM_MAX_TOP_LOGPROBS,
                          &options->top_logprobs))
        return false;
    if (options->top_logprobs && !options->logprobs)
        return TRI_REFUSE(fields->fault, "top_logprobs", "`top_logprobs` needs `logprobs`: true");
    const json_t *modalities = tri_fields_take(fields, "modalities");
    if (modalities && (json_array_size(modalities) != 1 ||
                       !tri_json_equals(json_array_get(modalities, 0), "text")))
        return TRI_REFUSE(fields->fault, "modalities", "`modalities` can only be [\"text\"]");
    for (size_t i = 0; i < TRI_COUNT(PARTS); i++)
        if (!tri_request_set_chat(request, PARTS[i], tri_fields_take(fields, PARTS[i]),
                                  fields->fault))
            return false;
    return true;
}

// ---- The routes ----

const tri_api tri_openai_chat_api = {.stream_type = "text/event-stream",
                                     .state_size = sizeof(tri_openai_state),
                                     .read = read_chat,
                                     .write_event = tri_openai_write_event,
                                     .write_whole = tri_openai_write_whole};

const tri_api tri_openai_completion_api = {.stream_type = "text/event-stream",
                                           .state_size = sizeof(tri_openai_state),
                                           .read = read_completion,
                                           .write_event = tri_openai_write_event,
                                           .write_whole = tri_openai_write_whole};

bool tri_openai_chat(tri_service *service, tri_exchange *exchange, tri_fault *fault) {
    return tri_driver_generate(&tri_openai_chat_api, service, exchange, fault);
}

bool tri_openai_completion(tri_service *service, tri_exchange *exchange, tri_fault *fault) {
    return tri_driver_generate(&tri_openai_completion_api, service, exchange, fault);
}
