#include "base/json.h"
#include "base/size.h"
#include "server/request/translate.h"
#include "server/responses/responses.h"

// Fields that cannot change an answer.
static const char *const WITHOUT_EFFECT[] = {"max_tool_calls", // counts only built-in tools
                                             "metadata",
                                             "prompt_cache_key",
                                             "prompt_cache_options",
                                             "prompt_cache_retention",
                                             "safety_identifier",
                                             "service_tier",
                                             "store",
                                             "stream_options",
                                             "user"};

static bool refuse_state(tri_fault *fault, const char *param) {
    return TRI_REFUSE(fault, param,
                      "`%s` is not supported, because this server stores no responses; send the "
                      "whole conversation as `input`",
                      param);
}

static bool require_no_state(tri_fields *fields) {
    static const char *const NAMES[] = {"previous_response_id", "conversation", "background"};
    for (size_t i = 0; i < TRI_COUNT(NAMES); i++) {
        const json_t *value = tri_fields_take(fields, NAMES[i]);
        if (value && !json_is_false(value)) return refuse_state(fields->fault, NAMES[i]);
    }
    return true;
}

// ---- The input ----

static bool read_message(tri_translation *t, const json_t *item) {
    static const char *const ROLES[][2] = {{"system", "system"},
                                           {"developer", "system"},
                                           {"user", "user"},
                                           {"assistant", "assistant"}};
    for (size_t i = 0; i < TRI_COUNT(ROLES); i++)
        if (tri_json_equals(json_object_get(item, "role"), ROLES[i][0]))
            return tri_translate_message(t, ROLES[i][1]) &&
                   tri_translate_content(t, json_object_get(item, "content"));
    return TRI_REFUSE(t->fault, "input",
                      "a message in `input` needs a `role`: system, developer, user or assistant");
}

static bool read_reasoning(tri_translation *t, const json_t *item) {
    const json_t *parts = json_object_get(item, "content");
    if (!json_array_size(parts)) parts = json_object_get(item, "summary");
    for (size_t i = 0; i < json_array_size(parts); i++)
        if (!tri_translate_message(t, "assistant") ||
            !tri_translate_reasoning(t, json_object_get(json_array_get(parts, i), "text")))
            return false;
    return true;
}

static bool read_item(tri_translation *t, const json_t *item) {
    const json_t *type = tri_json_member(item, "type");
    json_t *call_id = json_object_get(item, "call_id");
    const bool only_id = !type && !json_object_get(item, "role") && json_object_get(item, "id");
    if (only_id || tri_json_equals(type, "item_reference"))
        return refuse_state(t->fault, "item_reference");
    if (!type || tri_json_equals(type, "message")) return read_message(t, item);
    if (tri_json_equals(type, "reasoning")) return read_reasoning(t, item);
    if (tri_json_equals(type, "function_call"))
        return tri_translate_message(t, "assistant") &&
               tri_translate_call(t, call_id, json_object_get(item, "name"),
                                  json_object_get(item, "arguments"));
    if (tri_json_equals(type, "function_call_output"))
        return tri_translate_result(t, call_id, json_object_get(item, "output"));
    return TRI_REFUSE(
        t->fault, "input",
        "`input` has an item of the type \"%.40s\"; only messages, reasoning, function "
        "calls and their outputs are supported",
        json_is_string(type) ? json_string_value(type) : "");
}

static bool read_input(tri_fields *fields, tri_translation *t) {
    json_t *instructions = tri_fields_take(fields, "instructions");
    json_t *input = tri_fields_take(fields, "input");
    if (!tri_translate_system(t, instructions)) return false;
    if (json_is_string(input))
        return tri_translate_message(t, "user") && tri_translate_text(t, input);
    if (!json_array_size(input))
        return TRI_REFUSE(fields->fault, "input", "`input` must be a string, or an array of items");
    for (size_t i = 0; i < json_array_size(input); i++)
        if (!read_item(t, json_array_get(input, i))) return false;
    return tri_translation_end(t, false);
}

// ---- Tools and the output format ----

static json_t *allowed_tools(const json_t *choice) {
    const json_t *tools = json_object_get(choice, "tools");
    json_t *list = json_array();
    for (size_t i = 0; list && i < json_array_size(tools); i++)
        if (json_array_append_new(
                list, tri_named_function(json_object_get(json_array_get(tools, i), "name")))) {
            json_decref(list);
            return NULL;
        }
    json_t *allowed = list ? json_pack("{ss s{sO? sO}}", "type", "allowed_tools", "allowed_tools",
                                       "mode", json_object_get(choice, "mode"), "tools", list)
                           : NULL;
    json_decref(list);
    return allowed;
}

static bool read_tools(tri_fields *fields, tri_translation *t) {
    const json_t *tools = tri_fields_take(fields, "tools");
    if (tools && !json_is_array(tools))
        return TRI_REFUSE(t->fault, "tools", "`tools` must be an array");
    for (size_t i = 0; i < json_array_size(tools); i++) {
        const json_t *tool = json_array_get(tools, i);
        if (!tri_json_equals(json_object_get(tool, "type"), "function"))
            return TRI_REFUSE(
                t->fault, "tools",
                "`tools[%zu]` is not a function, and this server runs no tools of its own", i);
        if (!tri_translate_tool(t, tool, "parameters")) return false;
    }
    if (!tri_request_set_chat(t->request, "parallel_tool_calls",
                              tri_fields_take(fields, "parallel_tool_calls"), t->fault))
        return false;
    json_t *choice = tri_fields_take(fields, "tool_choice");
    const json_t *type = json_object_get(choice, "type");
    if (tri_json_equals(type, "function"))
        return tri_translate_tool_choice(t, tri_named_function(json_object_get(choice, "name")));
    if (tri_json_equals(type, "allowed_tools") && json_is_array(json_object_get(choice, "tools")))
        return tri_translate_tool_choice(t, allowed_tools(choice));
    return tri_request_set_chat(t->request, "tool_choice", choice, t->fault);
}

static bool read_format(tri_fields *fields, tri_request *request) {
    const json_t *format = tri_fields_take(fields, "format");
    const json_t *type = json_object_get(format, "type"),
                 *schema = tri_json_member(format, "schema");
    if (!format) return true;
    request->options.json_schema = NULL; // overrides the server's default
    if (tri_json_equals(type, "text")) return true;
    if (!tri_json_equals(type, "json_object") &&
        !(tri_json_equals(type, "json_schema") && json_is_object(schema)))
        return TRI_REFUSE(
            fields->fault, "text",
            "`text.format` must have the type text or json_object, or json_schema and a `schema`");
    return tri_request_set_schema(request, schema, json_is_true(json_object_get(format, "strict")),
                                  "text", fields->fault);
}

static bool read_effort(tri_fields *reasoning, json_t *kwargs, tri_request *request) {
    const json_t *effort = tri_fields_take(reasoning, "effort");
    if (effort && !json_is_string(effort))
        return TRI_REFUSE(reasoning->fault, "reasoning",
                          "`reasoning.effort` must be a string, such as \"low\"");
    const tri_thinking thinking = {json_string_value(effort), kwargs, "reasoning"};
    return tri_request_begin_chat(request, thinking, reasoning->fault);
}

// Begins the chat, since whether the model thinks decides the sampling defaults.
static bool read_reasoning_and_text(tri_fields *fields, tri_request *request) {
    tri_fields reasoning, text = {0};
    const bool good =
        tri_fields_open_member(&reasoning, fields, "reasoning") &&
        tri_fields_open_member(&text, fields, "text") &&
        read_effort(&reasoning, tri_fields_take(fields, "chat_template_kwargs"), request) &&
        read_format(&text, request) && tri_fields_finish(&reasoning) && tri_fields_finish(&text);
    tri_fields_close(&text);
    tri_fields_close(&reasoning);
    return good;
}

// ---- The request ----

// A response repeats these members of its request, or their defaults.
static bool keep_settings(tri_fields *fields, tri_buffer *settings) {
    static const char *const MEMBERS[][2] = {{"instructions", "null"},
                                             {"max_output_tokens", "null"},
                                             {"metadata", "{}"},
                                             {"parallel_tool_calls", "true"},
                                             {"reasoning", "null"},
                                             {"temperature", "null"},
                                             {"tool_choice", "\"auto\""},
                                             {"tools", "[]"},
                                             {"top_p", "null"},
                                             {"user", "null"},
                                             {"text", "{\"format\":{\"type\":\"text\"}}"}};
    for (size_t i = 0; i < TRI_COUNT(MEMBERS); i++) {
        const json_t *value = tri_json_member(fields->root, MEMBERS[i][0]);
        tri_buffer_printf(settings, ",\"%s\":%s", MEMBERS[i][0], value ? "" : MEMBERS[i][1]);
        if (value && !tri_json_append(value, JSON_COMPACT | JSON_ENCODE_ANY, settings))
            settings->failed = true;
    }
    return !settings->failed || TRI_DENY_NO_MEMORY(fields->fault);
}

// The other values of `include` ask for parts that no response here has, so they change nothing.
static bool read_include(tri_fields *fields) {
    const json_t *include = tri_fields_take(fields, "include");
    if (include && !json_is_array(include))
        return TRI_REFUSE(fields->fault, "include", "`include` must be an array");
    for (size_t i = 0; i < json_array_size(include); i++)
        if (tri_json_equals(json_array_get(include, i), "message.output_text.logprobs"))
            return TRI_REFUSE(fields->fault, "include",
                              "log probabilities are supported at /v1/chat/completions, not here");
    return true;
}

static bool read_request(tri_fields *fields, tri_request *request) {
    tri_responses_state *state = request->state;
    for (size_t i = 0; i < TRI_COUNT(WITHOUT_EFFECT); i++)
        tri_fields_take(fields, WITHOUT_EFFECT[i]);
    if (!read_include(fields)) return false;
    if (tri_json_equals(json_object_get(fields->root, "truncation"), "disabled"))
        tri_fields_take(fields, "truncation");
    tri_translation t;
    return require_no_state(fields) && read_reasoning_and_text(fields, request) &&
           tri_translation_begin(&t, request, "input", fields->fault) && read_input(fields, &t) &&
           read_tools(fields, &t) && tri_read_sampling(fields, request) &&
           tri_fields_count(fields, "max_output_tokens", 0, INT32_MAX,
                            &request->options.max_tokens) &&
           tri_fields_flag(fields, "stream", &request->stream) &&
           keep_settings(fields, &state->settings);
}

static void release_state(void *context) {
    tri_responses_state *state = context;
    tri_buffer_free(&state->settings);
    tri_buffer_free(&state->blocks.list);
}

const tri_api tri_responses_api = {.stream_type = "text/event-stream",
                                   .state_size = sizeof(tri_responses_state),
                                   .release_state = release_state,
                                   .read = read_request,
                                   .write_event = tri_responses_write_event,
                                   .write_whole = tri_responses_write_whole};

bool tri_responses_create(tri_service *service, tri_exchange *exchange, tri_fault *fault) {
    return tri_driver_generate(&tri_responses_api, service, exchange, fault);
}
