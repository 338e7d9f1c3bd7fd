// Every chat template knows three roles, so tool calls and their results are written out as plain
// turns.
#include "base/size.h"
#include "server/quote.h"
#include "server/request/parts.h"
#include "text/chat/chat.h"

static const struct {
    const char *sent;
    const char *rendered;
} ROLES[] = {{"system", "system"},
             {"developer", "system"},
             {"user", "user"},
             {"assistant", "assistant"},
             {"tool", "user"}};

// What is wrong with a message, or NULL.
typedef const char *flaw;

static void append_json_string(tri_buffer *text, const json_t *string) {
    tri_buffer_append(text, json_string_value(string), json_string_length(string));
}

static flaw append_content(tri_buffer *text, const json_t *content) {
    if (json_is_string(content)) {
        append_json_string(text, content);
        return NULL;
    }
    if (!json_is_array(content)) return "needs a `content`: a string, or an array of text parts";
    for (size_t i = 0; i < json_array_size(content); i++) {
        const json_t *part = json_array_get(content, i);
        const json_t *type = json_object_get(part, "type");
        const bool refusal = tri_json_equals(type, "refusal");
        const json_t *words = json_object_get(part, refusal ? "refusal" : "text");
        if (!(refusal || tri_json_equals(type, "text")) || !json_is_string(words))
            return "has a part that is not text; this model takes text only";
        if (i) tri_buffer_append_string(text, "\n");
        append_json_string(text, words);
    }
    return NULL;
}

// In the form that the model is held to when it makes a call.
static flaw append_calls(tri_buffer *text, const json_t *calls) {
    if (!json_is_array(calls)) return "has `tool_calls` that are not an array";
    for (size_t i = 0; i < json_array_size(calls); i++) {
        const json_t *function = json_object_get(json_array_get(calls, i), "function");
        const json_t *name = json_object_get(function, "name");
        const json_t *arguments = json_object_get(function, "arguments");
        if (!json_is_string(name) || !json_is_string(arguments))
            return "has a tool call without the strings `function.name` and `function.arguments`";
        tri_buffer_append_string(text, text->size ? "\n{\"name\": " : "{\"name\": ");
        tri_quote(text, json_string_value(name), json_string_length(name));
        tri_buffer_append_string(text, ", \"arguments\": ");
        append_json_string(text, arguments);
        tri_buffer_append_string(text, "}");
    }
    return NULL;
}

// `calls` are those of the assistant's last turn.
static flaw append_result_heading(tri_buffer *text, const json_t *message, const json_t *calls) {
    const json_t *id = json_object_get(message, "tool_call_id");
    for (size_t i = 0; i < tri_min(json_array_size(calls), TRI_MAX_TOOLS); i++) {
        const json_t *call = json_array_get(calls, i);
        if (!json_equal(json_object_get(call, "id"), id)) continue;
        tri_buffer_append_string(text, "Result of ");
        append_json_string(text, json_object_get(json_object_get(call, "function"), "name"));
        tri_buffer_append_string(text, ": ");
        return NULL;
    }
    return "needs the `tool_call_id` of a call in the assistant's last message";
}

static flaw append_message(tri_buffer *text, const json_t *message, const json_t **calls) {
    if (tri_json_member(message, "audio") || tri_json_member(message, "function_call"))
        return "has `audio` or `function_call`, which are not supported";
    const json_t *role = json_object_get(message, "role");
    const json_t *name = tri_json_member(message, "name");
    const json_t *content = tri_json_member(message, "content");
    flaw found = NULL;
    if (tri_json_equals(role, "tool")) {
        found = append_result_heading(text, message, *calls);
    } else if (json_string_length(name)) {
        append_json_string(text, name);
        tri_buffer_append_string(text, ": ");
    }
    if (found) return found;

    if (!tri_json_equals(role, "assistant")) return append_content(text, content);
    *calls = tri_json_member(message, "tool_calls");
    if (!content) content = tri_json_member(message, "refusal");
    if (content || !*calls) found = append_content(text, content);
    return found || !*calls ? found : append_calls(text, *calls);
}

static const char *rendered_role(const json_t *message) {
    for (size_t i = 0; i < TRI_COUNT(ROLES); i++)
        if (tri_json_equals(json_object_get(message, "role"), ROLES[i].sent))
            return ROLES[i].rendered;
    return NULL;
}

// Empties `text`. False when memory runs out.
static bool add_turn(json_t *turns, const char *role, tri_buffer *text, const json_t *message) {
    json_t *turn = text->failed ? NULL : tri_chat_add_message(turns, role, tri_buffer_span(text));
    tri_buffer_free(text);
    json_t *reasoning = json_object_get(message, "reasoning_content");
    return turn && (!json_string_length(reasoning) ||
                    json_object_set(turn, "reasoning_content", reasoning) == 0);
}

bool tri_prepare_messages(tri_request *request, tri_fault *fault) {
    const json_t *messages = json_object_get(request->chat, "messages");
    const size_t count = json_array_size(messages);
    if (!count || count > TRI_MAX_MESSAGES)
        return TRI_REFUSE(fault, "messages", "`messages` must be an array of 1 to %d messages",
                          TRI_MAX_MESSAGES);
    json_t *turns = json_array();
    if (json_object_set_new(request->template_input, "messages", turns))
        return TRI_EXHAUSTED(fault);
    const json_t *calls = NULL;
    for (size_t i = 0; i < count; i++) {
        const json_t *message = json_array_get(messages, i);
        const char *role = rendered_role(message);
        tri_buffer text = {0};
        flaw found = role ? append_message(&text, message, &calls)
                          : "needs a `role`: system, developer, user, assistant or tool";
        if (found) {
            tri_buffer_free(&text);
            return TRI_REFUSE(fault, "messages", "`messages[%zu]` %s", i, found);
        }
        if (!add_turn(turns, role, &text, message)) return TRI_EXHAUSTED(fault);
    }
    return true;
}
