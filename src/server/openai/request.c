// The bodies of chat completions and completions, with the fields that vLLM and llama.cpp add.
#include "base/size.h"
#include "server/openai/openai.h"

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
    request->options.json_schema = NULL; // overrides the server's default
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

// A schema, its text, or Ollama's "json". An empty string asks for nothing.
static bool read_bare_schema(tri_fields *fields, const char *key, tri_request *request) {
    const json_t *given = tri_fields_take(fields, key);
    if (!given || tri_json_equals(given, "") || json_is_false(given)) return true;
    if (request->schema)
        return TRI_REFUSE(fields->fault, key, "`%s` and `%s` both give a schema; send one of them",
                          key, request->schema_param);
    if (tri_json_equals(given, "json") || json_is_true(given))
        return tri_request_set_schema(request, NULL, false, key, fields->fault);
    json_t *parsed = NULL;
    tritium_error error;
    if (json_is_string(given) &&
        tri_json_parse_allowing(TRI_JSON_HUGE_INTEGERS, json_string_value(given),
                                json_string_length(given), key, &parsed, &error))
        return TRI_REFUSE_FOR(fields->fault, key, &error);
    const bool good =
        tri_request_set_schema(request, parsed ? parsed : given, false, key, fields->fault);
    json_decref(parsed);
    return good;
}

// vLLM's, llama.cpp's and Ollama's ways to ask for JSON.
static bool read_other_formats(tri_fields *fields, tri_request *request) {
    tri_fields outputs;
    const bool good = tri_fields_open_member(&outputs, fields, "structured_outputs") &&
                      read_bare_schema(&outputs, "json", request) &&
                      read_bare_schema(&outputs, "json_object", request) &&
                      tri_fields_finish(&outputs);
    tri_fields_close(&outputs);
    return good && read_bare_schema(fields, "guided_json", request) &&
           read_bare_schema(fields, "json_schema", request) &&
           read_bare_schema(fields, "format", request);
}

static bool read_ollama_options(tri_fields *fields, tri_request *request) {
    tri_fields options;
    const bool good = tri_fields_open_member(&options, fields, "options") &&
                      tri_read_sampling(&options, request) && tri_fields_finish(&options);
    tri_fields_close(&options);
    return good;
}

static bool read_common(tri_fields *fields, tri_request *request) {
    for (size_t i = 0; i < TRI_COUNT(WITHOUT_EFFECT); i++)
        tri_fields_take(fields, WITHOUT_EFFECT[i]);
    return tri_fields_count(fields, "n", 1, TRI_MAX_CHOICES, &request->n) &&
           read_streaming(fields, request) && read_ollama_options(fields, request) &&
           tri_read_sampling(fields, request) && read_format(fields, request) &&
           read_other_formats(fields, request);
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

// Ollama's and OpenRouter's `reasoning` has an `effort`, and the latter's may have `enabled`.
static const json_t *effort_in(const json_t *reasoning) {
    if (!json_is_object(reasoning)) return reasoning;
    const json_t *effort = tri_json_member(reasoning, "effort");
    const json_t *enabled = tri_json_member(reasoning, "enabled");
    return effort && !json_is_false(enabled) ? effort : enabled;
}

// Ollama's `think` may be a flag.
static bool read_effort(tri_fields *fields, tri_thinking *thinking) {
    const json_t *reasoning = tri_fields_take(fields, "reasoning");
    const struct {
        const char *param;
        const json_t *value;
    } given[] = {{"reasoning", effort_in(reasoning)},
                 {"think", tri_fields_take(fields, "think")},
                 {"reasoning_effort", tri_fields_take(fields, "reasoning_effort")}};
    for (size_t i = 0; i < TRI_COUNT(given); i++) {
        const json_t *value = given[i].value;
        if (!value) continue;
        thinking->param = given[i].param;
        thinking->effort = json_string_value(value);
        if (json_is_boolean(value)) thinking->effort = json_is_true(value) ? "on" : "off";
        if (!thinking->effort)
            return TRI_REFUSE(fields->fault, thinking->param,
                              "the effort in `%s` must be a string, such as \"low\"",
                              thinking->param);
    }
    return true;
}

// Under llama.cpp's name, vLLM's or ours. -1 is no limit.
static bool read_think_budget(tri_fields *fields, tri_request *request) {
    static const char *const NAMES[] = {"thinking_budget_tokens", "thinking_token_budget",
                                        "think_budget"};
    for (size_t i = 0; i < TRI_COUNT(NAMES); i++) {
        const json_t *budget = tri_fields_take(fields, NAMES[i]);
        if (!budget || json_integer_value(budget) == -1) continue;
        if (!request->model->reasons)
            return TRI_REFUSE(fields->fault, NAMES[i], "this model does not reason; leave out `%s`",
                              NAMES[i]);
        if (!tri_fields_count(fields, NAMES[i], 0, INT32_MAX, &request->options.think_budget))
            return false;
    }
    return true;
}

static bool read_thinking(tri_fields *fields, tri_request *request) {
    static const char KWARGS[] = "chat_template_kwargs";
    tri_thinking thinking = {.kwargs = tri_fields_take(fields, KWARGS), .param = KWARGS};
    if (!read_effort(fields, &thinking)) return false;
    if (tri_json_member(thinking.kwargs, "reasoning_effort")) thinking.param = KWARGS;
    return tri_request_begin_chat(request, thinking, fields->fault) &&
           read_think_budget(fields, request);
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
