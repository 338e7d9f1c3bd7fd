#include "text/chat/messages.h"

#include "base/json.h"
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
typedef const char *problem;

static void append_json_string(tri_buffer *text, const json_t *string) {
    tri_buffer_append(text, json_string_value(string), json_string_length(string));
}

static problem append_content(tri_buffer *text, const json_t *content) {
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

static problem append_message(tri_buffer *text, const json_t *message) {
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

// Empties `text`. NULL when memory runs out.
static json_t *add_turn(json_t *turns, const char *role, tri_buffer *text, const json_t *message) {
    json_t *turn = text->failed ? NULL : tri_chat_add_message(turns, role, tri_buffer_span(text));
    tri_buffer_free(text);
    const char *key = strcmp(role, "tool") == 0 ? "tool_call_id" : "tool_calls";
    json_t *calls = tri_json_member(message, key);
    if (!turn || (calls && json_object_set(turn, key, calls))) return NULL;
    json_t *reasoning = reasoning_of(message);
    return reasoning && json_object_set(turn, "reasoning_content", reasoning) ? NULL : turn;
}

// False when memory runs out.
static bool add_unknown_fields(json_t *turn, json_t *message) {
    // The last four are bookkeeping that client libraries add.
    static const char *const KNOWN[] = {
        "name",        "refusal", "reasoning",     "reasoning_content",
        "annotations", "parsed",  "cache_control", "provider_specific_fields"};
    const char *key;
    json_t *value;
    json_object_foreach (message, key, value) {
        bool known = json_object_get(turn, key) || json_is_null(value);
        for (size_t i = 0; i < TRI_COUNT(KNOWN); i++) known |= strcmp(key, KNOWN[i]) == 0;
        if (!known && json_object_set(turn, key, value)) return false;
    }
    return true;
}

tritium_status tri_messages_flatten(const json_t *messages, tri_other_shapes others, json_t *turns,
                                    tritium_error *error) {
    const bool keep = others == TRI_KEEP_OTHER_SHAPES;
    for (size_t i = 0; i < json_array_size(messages); i++) {
        json_t *message = json_array_get(messages, i);
        const char *role = rendered_role(message);
        tri_buffer text = {0};
        problem found = role ? append_message(&text, message)
                             : "needs a `role`: system, developer, user, assistant or tool";
        if (found) {
            tri_buffer_free(&text);
            if (!keep) return TRI_FAIL(error, TRITIUM_BAD_ARGUMENT, "`messages[%zu]` %s", i, found);
            if (json_array_append(turns, message)) return TRI_NO_MEMORY(error, "the conversation");
            continue;
        }
        json_t *turn = add_turn(turns, role, &text, message);
        if (!turn || (keep && !add_unknown_fields(turn, message)))
            return TRI_NO_MEMORY(error, "the conversation");
    }
    return TRITIUM_OK;
}

// ---- For a template that takes a system message only as the first ----

static bool is_system(const json_t *turn) {
    return tri_json_equals(json_object_get(turn, "role"), "system");
}

// False if one has parts or other fields, which joining would lose.
static bool has_system_messages_to_gather(const json_t *turns) {
    bool later = false;
    for (size_t i = 0; i < json_array_size(turns); i++) {
        const json_t *turn = json_array_get(turns, i);
        if (!is_system(turn)) continue;
        if (json_object_size(turn) != 2 || !json_is_string(json_object_get(turn, "content")))
            return false;
        later = i > 0;
    }
    return later;
}

// False when memory runs out.
static bool gather_system_messages(json_t *request) {
    const json_t *turns = json_object_get(request, "messages");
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
    good = good && !json_object_set(request, "messages", gathered);
    json_decref(gathered);
    return good;
}

tritium_status tri_messages_encode(const tritium_tokenizer *tokenizer,
                                   const tritium_chat_options *options, json_t *request,
                                   tritium_token **tokens, size_t *count, tritium_error *error) {
    const tritium_status status =
        tri_chat_encode(tokenizer, options, request, NULL, tokens, count, error);
    if (status != TRITIUM_BAD_ARGUMENT ||
        !has_system_messages_to_gather(json_object_get(request, "messages")))
        return status;
    if (!gather_system_messages(request)) return TRI_NO_MEMORY(error, "the conversation");
    return tri_chat_encode(tokenizer, options, request, NULL, tokens, count, error);
}
