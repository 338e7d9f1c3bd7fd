// From OpenAI's messages, with their names and parts, to those that every chat template takes.
#include "base/size.h"
#include "server/request/parts.h"
#include "text/chat/chat.h"

static const struct {
    const char *sent;
    const char *rendered;
} ROLES[] = {{"system", "system"},
             {"developer", "system"},
             {"user", "user"},
             {"assistant", "assistant"},
             {"tool", "tool"}};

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

// vLLM and Ollama name it `reasoning`. NULL when there is none.
static json_t *reasoning_of(const json_t *message) {
    json_t *reasoning = json_object_get(message, "reasoning_content");
    if (!json_string_length(reasoning)) reasoning = json_object_get(message, "reasoning");
    return json_string_length(reasoning) ? reasoning : NULL;
}

static flaw append_message(tri_buffer *text, const json_t *message) {
    if (tri_json_member(message, "audio") || tri_json_member(message, "function_call"))
        return "has `audio` or `function_call`, which are not supported";
    const json_t *role = json_object_get(message, "role");
    const json_t *name = tri_json_member(message, "name");
    const json_t *content = tri_json_member(message, "content");
    if (json_string_length(name) && !tri_json_equals(role, "tool")) {
        append_json_string(text, name);
        tri_buffer_append_string(text, ": ");
    }

    if (!content && tri_json_equals(role, "tool")) return NULL; // a function that returns nothing
    if (!tri_json_equals(role, "assistant")) return append_content(text, content);
    if (!content) content = tri_json_member(message, "refusal");
    if (!content && (tri_json_member(message, "tool_calls") || reasoning_of(message))) return NULL;
    return append_content(text, content);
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
    const char *key = strcmp(role, "tool") == 0 ? "tool_call_id" : "tool_calls";
    json_t *calls = tri_json_member(message, key);
    if (turn && calls && json_object_set(turn, key, calls)) return false;
    json_t *reasoning = reasoning_of(message);
    return turn && (!reasoning || json_object_set(turn, "reasoning_content", reasoning) == 0);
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
    for (size_t i = 0; i < count; i++) {
        const json_t *message = json_array_get(messages, i);
        const char *role = rendered_role(message);
        tri_buffer text = {0};
        flaw found = role ? append_message(&text, message)
                          : "needs a `role`: system, developer, user, assistant or tool";
        if (found) {
            tri_buffer_free(&text);
            return TRI_REFUSE(fault, "messages", "`messages[%zu]` %s", i, found);
        }
        if (!add_turn(turns, role, &text, message)) return TRI_EXHAUSTED(fault);
    }
    return true;
}

// ---- For a template that takes a system message only as the first ----

static bool is_system(const json_t *turn) {
    return tri_json_equals(json_object_get(turn, "role"), "system");
}

bool tri_has_later_system_message(const tri_request *request) {
    const json_t *turns = json_object_get(request->template_input, "messages");
    for (size_t i = 1; i < json_array_size(turns); i++)
        if (is_system(json_array_get(turns, i))) return true;
    return false;
}

bool tri_gather_system_messages(tri_request *request, tri_fault *fault) {
    const json_t *turns = json_object_get(request->template_input, "messages");
    tri_buffer text = {0};
    for (size_t i = 0; i < json_array_size(turns); i++) {
        const json_t *turn = json_array_get(turns, i);
        if (!is_system(turn)) continue;
        if (text.size) tri_buffer_append_string(&text, "\n");
        append_json_string(&text, json_object_get(turn, "content"));
    }
    json_t *gathered = json_array();
    bool good = !text.failed && tri_chat_add_message(gathered, "system", tri_buffer_span(&text));
    tri_buffer_free(&text);
    for (size_t i = 0; good && i < json_array_size(turns); i++) {
        json_t *turn = json_array_get(turns, i);
        good = is_system(turn) || !json_array_append(gathered, turn);
    }
    good = good && !json_object_set(request->template_input, "messages", gathered);
    json_decref(gathered);
    return good || TRI_EXHAUSTED(fault);
}
