#include "server/request/translate.h"

#include <string.h>

#include "base/json.h"
#include "base/size.h"

static bool succeeded(const tri_translation *t, int failure) {
    return !failure || TRI_DENY_NO_MEMORY(t->fault);
}

static bool require_string(const tri_translation *t, const json_t *value, const char *what) {
    return json_is_string(value) ||
           TRI_REFUSE(t->fault, t->param, "in `%s`, %s must be a string", t->param, what);
}

static json_t *latest(const tri_translation *t) {
    return json_array_get(t->messages, json_array_size(t->messages) - 1);
}

// Appends to the array `key`, which is made if need be. Takes ownership of `item`.
static bool append_to(const tri_translation *t, json_t *object, const char *key, json_t *item) {
    if (!json_is_array(json_object_get(object, key)))
        json_object_set_new(object, key, json_array());
    return succeeded(t, json_array_append_new(json_object_get(object, key), item));
}

bool tri_translation_begin(tri_translation *t, tri_request *request, const char *param,
                           tri_fault *fault) {
    *t = (tri_translation){request, param, fault, json_array()};
    return succeeded(t, json_object_set_new(request->chat, "messages", t->messages));
}

// The parts are joined once, at the end: joining each as it comes would take quadratic time.
static bool join_reasoning(const tri_translation *t, json_t *message) {
    const json_t *parts = json_object_get(message, "reasoning_content");
    if (!parts) return true;
    tri_buffer text = {0};
    for (size_t i = 0; i < json_array_size(parts); i++) {
        const json_t *part = json_array_get(parts, i);
        if (i) tri_buffer_append_string(&text, "\n");
        tri_buffer_append(&text, json_string_value(part), json_string_length(part));
    }
    json_t *whole = text.failed ? NULL : json_stringn(text.size ? text.data : "", text.size);
    tri_buffer_free(&text);
    return succeeded(t, json_object_set_new(message, "reasoning_content", whole));
}

bool tri_translation_end(tri_translation *t, bool continues) {
    for (size_t i = 0; i < json_array_size(t->messages); i++)
        if (!join_reasoning(t, json_array_get(t->messages, i))) return false;
    if (!continues || !tri_translation_ends_with(t, "assistant") ||
        json_object_get(latest(t), "tool_calls"))
        return true;
    return tri_request_set_chat(t->request, "continue_final_message", json_true(), t->fault) &&
           tri_request_set_chat(t->request, "add_generation_prompt", json_false(), t->fault);
}

bool tri_translation_ends_with(const tri_translation *t, const char *role) {
    return tri_json_equals(json_object_get(latest(t), "role"), role);
}

bool tri_translate_message(tri_translation *t, const char *role) {
    const bool joins = strcmp(role, "system") == 0 || strcmp(role, "assistant") == 0;
    if (joins && tri_translation_ends_with(t, role)) return true;
    if (json_array_size(t->messages) == TRI_MAX_MESSAGES)
        return TRI_REFUSE(t->fault, t->param, "`%s` may hold at most %d messages", t->param,
                          TRI_MAX_MESSAGES);
    return succeeded(
        t, json_array_append_new(t->messages, json_pack("{ss ss}", "role", role, "content", "")));
}

bool tri_translate_system(tri_translation *t, json_t *content) {
    return tri_field_is_empty(content) ||
           (tri_translate_message(t, "system") && tri_translate_content(t, content));
}

bool tri_translate_text(tri_translation *t, json_t *text) {
    if (!require_string(t, text, "a text")) return false;
    return json_string_length(text) == 0 ||
           append_to(t, latest(t), "content", json_pack("{ss sO}", "type", "text", "text", text));
}

bool tri_translate_content(tri_translation *t, json_t *content) {
    if (!content || json_is_null(content)) return true;
    if (!json_is_array(content)) return tri_translate_text(t, content);
    for (size_t i = 0; i < json_array_size(content); i++) {
        const json_t *part = json_array_get(content, i);
        json_t *text = json_object_get(part, "text");
        if (!text) text = json_object_get(part, "refusal");
        const char *type = json_string_value(json_object_get(part, "type"));
        if (!text)
            return TRI_REFUSE(t->fault, t->param,
                              "`%s` has a part of the type \"%.40s\"; this model takes text only",
                              t->param, type ? type : "");
        if (!tri_translate_text(t, text)) return false;
    }
    return true;
}

bool tri_translate_reasoning(tri_translation *t, json_t *text) {
    return require_string(t, text, "reasoning") &&
           append_to(t, latest(t), "reasoning_content", json_incref(text));
}

static json_t *as_text(json_t *arguments) {
    if (json_is_string(arguments)) return json_incref(arguments);
    tri_buffer text = {0};
    json_t *string =
        tri_json_append(arguments, 0, &text) ? json_stringn(text.data, text.size) : NULL;
    tri_buffer_free(&text);
    return string;
}

bool tri_translate_call(tri_translation *t, json_t *id, json_t *name, json_t *arguments) {
    if (!require_string(t, id, "a call's id") || !require_string(t, name, "a call's name"))
        return false;
    if (!json_is_object(arguments) && !json_is_string(arguments))
        return TRI_REFUSE(t->fault, t->param, "in `%s`, a call's arguments must be an object",
                          t->param);
    json_t *text = as_text(arguments);
    json_t *call = text ? json_pack("{sO ss s{sO sO}}", "id", id, "type", "function", "function",
                                    "name", name, "arguments", text)
                        : NULL;
    json_decref(text);
    return append_to(t, latest(t), "tool_calls", call);
}

bool tri_translate_result(tri_translation *t, json_t *id, json_t *content) {
    return require_string(t, id, "the id of a result's call") && tri_translate_message(t, "tool") &&
           succeeded(t, json_object_set(latest(t), "tool_call_id", id)) &&
           tri_translate_content(t, content);
}

json_t *tri_named_function(json_t *name) {
    return json_pack("{ss s{sO?}}", "type", "function", "function", "name", name);
}

bool tri_translate_tool(tri_translation *t, const json_t *tool, const char *schema_key) {
    if (json_array_size(json_object_get(t->request->chat, "tools")) == TRI_MAX_TOOLS)
        return TRI_REFUSE(t->fault, "tools", "`tools` may hold at most %d functions",
                          TRI_MAX_TOOLS);
    json_t *entry = tri_named_function(json_object_get(tool, "name"));
    json_t *function = json_object_get(entry, "function");
    if (!append_to(t, t->request->chat, "tools", entry)) return false;
    const char *const keys[][2] = {
        {"description", "description"}, {schema_key, "parameters"}, {"strict", "strict"}};
    for (size_t i = 0; i < TRI_COUNT(keys); i++) {
        json_t *value = tri_json_member(tool, keys[i][0]);
        if (value && !succeeded(t, json_object_set(function, keys[i][1], value))) return false;
    }
    return true;
}

bool tri_translate_tool_choice(tri_translation *t, json_t *choice) {
    return succeeded(t, json_object_set_new(t->request->chat, "tool_choice", choice));
}
