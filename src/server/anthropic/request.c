#include <string.h>

#include "base/size.h"
#include "server/anthropic/anthropic.h"
#include "server/request/translate.h"

// Fields that cannot change an answer.
static const char *const WITHOUT_EFFECT[] = {"cache_control", "inference_geo", "metadata",
                                             "service_tier"};

// ---- Messages ----

// Templates have no place for `is_error`, so the text says it.
static bool read_result(tri_translation *t, const json_t *block) {
    const bool failed = json_is_true(json_object_get(block, "is_error"));
    json_t *prefix = json_string(failed ? "Error:" : "");
    const bool good = (prefix || TRI_DENY_NO_MEMORY(t->fault)) &&
                      tri_translate_result(t, json_object_get(block, "tool_use_id"), prefix) &&
                      tri_translate_content(t, json_object_get(block, "content"));
    json_decref(prefix);
    return good;
}

// In this API, neighbouring messages of one role are one turn.
static bool join_turn(tri_translation *t, const char *role) {
    return tri_translation_ends_with(t, role) || tri_translate_message(t, role);
}

// A tool's result becomes a message of its own.
static bool read_block(tri_translation *t, const char *role, json_t *block) {
    const json_t *type = json_object_get(block, "type");
    if (tri_json_equals(type, "tool_result")) return read_result(t, block);
    if (tri_json_equals(type, "redacted_thinking")) return true; // encrypted
    if (tri_json_equals(type, "mid_conv_system"))
        return tri_translate_system(t, json_object_get(block, "content"));
    if (!join_turn(t, role)) return false;
    if (tri_json_equals(type, "text")) return tri_translate_text(t, json_object_get(block, "text"));
    const bool replies = strcmp(role, "assistant") == 0;
    if (replies && tri_json_equals(type, "thinking"))
        return tri_translate_reasoning(t, json_object_get(block, "thinking"));
    if (replies && tri_json_equals(type, "tool_use"))
        return tri_translate_call(t, json_object_get(block, "id"), json_object_get(block, "name"),
                                  json_object_get(block, "input"));
    return TRI_REFUSE(
        t->fault, "messages",
        "a message of the %s has a block of the type \"%.40s\"; this model takes text only", role,
        json_is_string(type) ? json_string_value(type) : "");
}

static bool read_message(tri_translation *t, const json_t *message) {
    static const char *const ROLES[] = {"user", "assistant", "system"};
    size_t role = 0;
    while (role < TRI_COUNT(ROLES) &&
           !tri_json_equals(json_object_get(message, "role"), ROLES[role]))
        role++;
    if (role == TRI_COUNT(ROLES))
        return TRI_REFUSE(t->fault, "messages", "a message needs a `role`: user or assistant");
    json_t *content = json_object_get(message, "content");
    if (!json_is_array(content)) return join_turn(t, ROLES[role]) && tri_translate_text(t, content);
    for (size_t i = 0; i < json_array_size(content); i++)
        if (!read_block(t, ROLES[role], json_array_get(content, i))) return false;
    return true;
}

static bool read_messages(tri_fields *fields, tri_translation *t) {
    json_t *system = tri_fields_take(fields, "system");
    const json_t *messages = tri_fields_take(fields, "messages");
    const size_t count = json_array_size(messages);
    if (count == 0)
        return TRI_REFUSE(t->fault, "messages",
                          "`messages` must be an array of at least one message");
    if (!tri_translate_system(t, system)) return false;
    for (size_t i = 0; i < count; i++)
        if (!read_message(t, json_array_get(messages, i))) return false;
    return tri_translation_end(t, true);
}

// ---- Tools, thinking and the output format ----

static bool read_tool_choice(const json_t *choice, tri_translation *t) {
    static const char *const TYPES[][2] = {{"auto", "auto"}, {"any", "required"}, {"none", "none"}};
    const json_t *type = json_object_get(choice, "type");
    if (json_is_true(json_object_get(choice, "disable_parallel_tool_use")) &&
        !tri_request_set_chat(t->request, "parallel_tool_calls", json_false(), t->fault))
        return false;
    if (tri_json_equals(type, "tool"))
        return tri_translate_tool_choice(t, tri_named_function(json_object_get(choice, "name")));
    for (size_t i = 0; i < TRI_COUNT(TYPES); i++)
        if (tri_json_equals(type, TYPES[i][0]))
            return tri_translate_tool_choice(t, json_string(TYPES[i][1]));
    return TRI_REFUSE(t->fault, "tool_choice",
                      "`tool_choice.type` must be auto, any, tool or none");
}

static bool read_tools(tri_fields *fields, tri_translation *t) {
    const json_t *tools = tri_fields_take(fields, "tools");
    if (tools && !json_is_array(tools))
        return TRI_REFUSE(t->fault, "tools", "`tools` must be an array");
    for (size_t i = 0; i < json_array_size(tools); i++) {
        const json_t *tool = json_array_get(tools, i);
        if (!json_is_object(json_object_get(tool, "input_schema")))
            return TRI_REFUSE(
                t->fault, "tools",
                "`tools[%zu]` has no `input_schema`, and this server runs no tools of its own", i);
        if (!tri_translate_tool(t, tool, "input_schema")) return false;
    }
    const json_t *choice = tri_fields_take(fields, "tool_choice");
    return !choice || read_tool_choice(choice, t);
}

// In this API a model thinks only when asked, unless the server was told otherwise. "adaptive"
// leaves it to the model.
static bool read_thinking(tri_fields *given, const json_t *effort, tri_request *request) {
    const tri_served_model *model = request->model;
    const json_t *type = tri_fields_take(given, "type");
    const bool enabled = tri_json_equals(type, "enabled"),
               adaptive = tri_json_equals(type, "adaptive");
    if (given->root && !enabled && !adaptive && !tri_json_equals(type, "disabled"))
        return TRI_REFUSE(given->fault, "thinking",
                          "`thinking` must have the type enabled, adaptive or disabled");
    if (effort && !json_is_string(effort))
        return TRI_REFUSE(given->fault, "output_config",
                          "`output_config.effort` must be a string, such as \"low\"");
    tri_thinking thinking = {.param = "thinking"};
    if (enabled || (adaptive && model->reasons))
        thinking.effort = effort ? json_string_value(effort) : "on";
    else if (model->reasons && (given->root || !model->think))
        thinking.effort = "off";
    return tri_request_begin_chat(request, thinking, given->fault) &&
           (!enabled ||
            tri_fields_count(given, "budget_tokens", 0, INT32_MAX, &request->options.think_budget));
}

static bool read_format(tri_fields *fields, tri_fields *config, tri_request *request) {
    const json_t *older = tri_fields_take(fields, "output_format"),
                 *format = tri_fields_take(config, "format");
    if (!format) format = older;
    if (!format) return true;
    const json_t *schema = json_object_get(format, "schema");
    if (!tri_json_equals(json_object_get(format, "type"), "json_schema") || !json_is_object(schema))
        return TRI_REFUSE(
            fields->fault, "output_config",
            "`output_config.format` must be {\"type\": \"json_schema\", \"schema\": {...}}");
    return tri_request_set_schema(request, schema, false, "output_config", fields->fault);
}

// Begins the chat, since whether the model thinks decides the sampling defaults.
static bool read_settings(tri_fields *fields, tri_request *request) {
    tri_fields config, thinking = {0};
    const bool good = tri_fields_open_member(&config, fields, "output_config") &&
                      tri_fields_open_member(&thinking, fields, "thinking") &&
                      read_thinking(&thinking, tri_fields_take(&config, "effort"), request) &&
                      read_format(fields, &config, request) && tri_fields_finish(&config) &&
                      tri_fields_finish(&thinking);
    tri_fields_close(&thinking);
    tri_fields_close(&config);
    return good;
}

// ---- The routes ----

static bool read_request(tri_fields *fields, tri_request *request) {
    for (size_t i = 0; i < TRI_COUNT(WITHOUT_EFFECT); i++)
        tri_fields_take(fields, WITHOUT_EFFECT[i]);
    tri_translation t;
    return read_settings(fields, request) &&
           tri_translation_begin(&t, request, "messages", fields->fault) &&
           read_messages(fields, &t) && read_tools(fields, &t) &&
           tri_read_sampling(fields, request) &&
           tri_request_set_stops(request, tri_fields_take(fields, "stop_sequences"),
                                 "stop_sequences", fields->fault) &&
           tri_fields_flag(fields, "stream", &request->stream);
}

static void release_state(void *blocks) {
    tri_buffer_free(&((tri_content_blocks *)blocks)->list);
}

const tri_api tri_anthropic_api = {.stream_type = "text/event-stream",
                                   .state_size = sizeof(tri_content_blocks),
                                   .release_state = release_state,
                                   .read = read_request,
                                   .write_event = tri_anthropic_write_event,
                                   .write_whole = tri_anthropic_write_whole};

bool tri_anthropic_messages(tri_service *service, tri_exchange *exchange, tri_fault *fault) {
    return tri_driver_generate(&tri_anthropic_api, service, exchange, fault);
}

// A prompt that is too long for the context is counted too: that is what clients ask it for.
static bool count_tokens(void *count, const tri_served_model *model, tri_fields *fields) {
    tri_request request = tri_request_start(model);
    const bool counted =
        read_request(fields, &request) && tri_request_encode_chat(&request, fields->fault);
    if (counted) *(size_t *)count = request.prompts->count;
    tri_request_free(&request);
    return counted;
}

bool tri_anthropic_count_tokens(tri_service *service, tri_exchange *exchange, tri_fault *fault) {
    size_t count = 0;
    if (!tri_service_read_body(service, exchange, count_tokens, &count, fault)) return false;
    tri_buffer_printf(&exchange->output, "{\"input_tokens\":%zu}\n", count);
    return true;
}
