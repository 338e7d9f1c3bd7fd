#include <stdlib.h>
#include <string.h>

#include "base/json.h"
#include "base/memory.h"
#include "cli/chat/chat.h"
#include "cli/frame/input.h"
#include "cli/frame/output.h"
#include "os/file.h"
#include "os/terminal.h"
#include "text/chat/messages.h"

enum { VERSION = 1 };

static const char *plural(size_t count) {
    return count == 1 ? "" : "s";
}

// ---- Saving ----

static json_t *push_messages(json_t *list, const tri_conversation *from, size_t first, size_t end) {
    for (size_t i = first; i < end; i++) {
        const tri_message *m = &from->messages[i];
        json_t *message = json_pack("{ss so}", "role", m->role, "content",
                                    cli_json_bytes(m->content, m->content_length));
        if (m->reasoning)
            message = cli_json_merge(message,
                                     json_pack("{so}", "reasoning_content",
                                               cli_json_bytes(m->reasoning, m->reasoning_length)));
        list = cli_json_push(list, message);
    }
    return list;
}

static bool is_saved_conversation(const char *path) {
    tri_buffer text = {0};
    json_t *root = NULL;
    const bool is_ours = tri_file_read(path, CLI_MAX_INPUT, &text, NULL) == TRITIUM_OK &&
                         tri_json_parse(text.data, text.size, path, &root, NULL) == TRITIUM_OK &&
                         json_object_size(root) == 2 &&
                         json_integer_value(tri_json_member(root, "version")) == VERSION &&
                         json_is_array(tri_json_member(root, "messages"));
    json_decref(root);
    tri_buffer_free(&text);
    return is_ours;
}

static void adopt_file(chat_state *chat, const char *path) {
    free(chat->file);
    chat->file = tri_copy_string(path, strlen(path));
}

// In a terminal, replacing another chat's file takes a second /save, since the user may have meant
// /load. Piped commands are not questioned.
static tritium_status check_target(chat_state *chat, const char *path, tritium_error *error) {
    const tri_file_info info = tri_file_stat(path);
    if (info.kind != TRI_REGULAR || info.size == 0) return TRITIUM_OK;
    if (!is_saved_conversation(path))
        return TRI_FAIL(error, TRITIUM_BAD_ARGUMENT,
                        "%s exists, and is not a saved conversation; choose another name", path);
    if (!tri_is_terminal(stdin) || (chat->file && tri_file_same(chat->file, path)))
        return TRITIUM_OK;
    adopt_file(chat, path);
    return TRI_FAIL(error, TRITIUM_BAD_ARGUMENT,
                    "%s holds another conversation; /save it again to replace that", path);
}

tritium_status chat_save(chat_state *chat, const char *path, tritium_error *error) {
    TRI_TRY(check_target(chat, path, error));
    const size_t first = chat_first_turn(chat);
    json_t *list = push_messages(json_array(), &chat->conversation, 0, first);
    list = push_messages(list, &chat->forgotten, 0, chat->forgotten.count);
    list = push_messages(list, &chat->conversation, first, chat->conversation.count);
    json_t *root = json_pack("{si so}", "version", VERSION, "messages", list);
    char *dumped = root ? json_dumps(root, JSON_INDENT(2)) : NULL;
    tri_buffer text = {.failed = !dumped};
    if (dumped) tri_buffer_printf(&text, "%s\n", dumped);
    const tritium_status status = text.failed ? TRI_NO_MEMORY(error, "the conversation")
                                              : tri_file_write(path, text.data, text.size, error);
    tri_buffer_free(&text);
    free(dumped);
    json_decref(root);
    TRI_TRY(status);
    adopt_file(chat, path);
    const size_t turns = chat->forgotten.count / 2 + chat_turns(chat);
    cli_note("[Saved %zu turn%s in %s.]", turns, plural(turns), path);
    return TRITIUM_OK;
}

// ---- Loading ----

static void append_string(tri_buffer *text, const json_t *string) {
    if (json_is_string(string))
        tri_buffer_append(text, json_string_value(string), json_string_length(string));
}

static const char *next_role(const tri_conversation *conversation, const json_t *role) {
    if (conversation->count == 0) return tri_json_equals(role, "system") ? "system" : "user";
    return strcmp(conversation->messages[conversation->count - 1].role, "user") == 0 ? "assistant"
                                                                                     : "user";
}

static tritium_status read_message(const json_t *message, tri_conversation *conversation,
                                   tritium_error *error) {
    const json_t *given = tri_json_member(message, "role");
    const char *role = next_role(conversation, given);
    if (!tri_json_equals(given, role))
        return TRI_FAIL(error, TRITIUM_BAD_FILE,
                        "its role should be %s, since user and assistant take turns here", role);
    const json_t *text = tri_json_member(message, "content");
    if (!json_is_string(text) || json_array_size(tri_json_member(message, "tool_calls")) ||
        json_array_size(tri_json_member(message, "images")))
        return TRI_FAIL(error, TRITIUM_BAD_FILE, "only a `content` of text can be loaded");
    tri_buffer content = {0}, reasoning = {0};
    append_string(&content, text);
    TRI_TRY(tri_conversation_add(conversation, role, &content, error));
    append_string(&reasoning, tri_json_member(message, "reasoning_content"));
    return tri_conversation_add_reasoning(conversation, &reasoning, error);
}

static tritium_status read_conversation(json_t *root, tri_conversation *conversation,
                                        tritium_error *error) {
    const json_t *version = tri_json_member(root, "version"), *list = tri_chat_messages(root);
    if (json_number_value(version) > (double)VERSION)
        return TRI_FAIL(error, TRITIUM_UNSUPPORTED,
                        "it has version %g, and this Tritium reads version %d",
                        json_number_value(version), VERSION);
    if (!json_is_array(list))
        return TRI_FAIL(error, TRITIUM_BAD_FILE, "it has no list of `messages`");
    json_t *turns = json_array();
    tritium_status status = tri_messages_flatten(list, TRI_KEEP_OTHER_SHAPES, turns, error);
    for (size_t i = 0; status == TRITIUM_OK && i < json_array_size(turns); i++) {
        status = read_message(json_array_get(turns, i), conversation, error);
        if (status != TRITIUM_OK) tri_error_prefix(error, "message %zu", i + 1);
    }
    json_decref(turns);
    TRI_TRY(status);
    if (strcmp(next_role(conversation, NULL), "assistant") == 0)
        return TRI_FAIL(error, TRITIUM_BAD_FILE,
                        "its last message has no reply; take that out, and send it yourself");
    return TRITIUM_OK;
}

tritium_status chat_load(chat_state *chat, const char *path, tritium_error *error) {
    char *text;
    size_t length;
    TRI_TRY(cli_read_text(path, &text, &length, error));
    json_t *root = NULL;
    tri_conversation loaded = {0};
    tritium_status status = tri_json_parse(text, length, path, &root, error);
    free(text);
    TRI_TRY(status);
    status = read_conversation(root, &loaded, error);
    json_decref(root);
    if (status != TRITIUM_OK) {
        tri_error_prefix(error, "%s", path);
        tri_conversation_free(&loaded);
        return status;
    }
    loaded.kwargs = json_incref(chat->conversation.kwargs);
    const bool had_system_message = chat_first_turn(chat);
    tri_conversation_free(&chat->forgotten);
    tri_conversation_free(&chat->conversation);
    chat->conversation = loaded;
    adopt_file(chat, path);
    cli_note("[Loaded %zu turn%s from %s.%s]", chat_turns(chat), plural(chat_turns(chat)), path,
             had_system_message && !chat_first_turn(chat) ? " There is no system message now."
                                                          : "");
    return TRITIUM_OK;
}
