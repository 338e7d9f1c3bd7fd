// From a request to a template's variables, as transformers' apply_chat_template sets them.
#include "text/chat/chat.h"
#include "text/jinja/jinja.h"
#include "text/span.h"

#define REFUSE(error, ...) TRI_FAIL(error, TRITIUM_BAD_ARGUMENT, __VA_ARGS__)

static const char KWARGS[] = "chat_template_kwargs";

// Templates build special tokens from these, as in '<|' + role + '|>'. Any other role stays text.
static const char *const ROLES[] = {"system", "developer", "user",    "assistant",
                                    "tool",   "ipython",   "function"};

tritium_status tri_chat_parse(tri_span text, json_t **request, tritium_error *error) {
    const tritium_status status = tri_json_parse_allowing(TRI_JSON_REPEATED_KEYS, text.data,
                                                          text.size, "the request", request, error);
    if (status != TRITIUM_BAD_FILE) return status;
    if (error) error->status = TRITIUM_BAD_ARGUMENT;
    return TRITIUM_BAD_ARGUMENT;
}

json_t *tri_chat_messages(json_t *request) {
    return json_is_array(request) ? request : json_object_get(request, "messages");
}

json_t *tri_chat_add_message(json_t *messages, const char *role, tri_span content) {
    json_t *message = json_object();
    const bool failed =
        json_array_append_new(messages, message) ||
        json_object_set_new(message, "role", json_string_nocheck(role)) ||
        json_object_set_new(message, "content",
                            json_stringn_nocheck(content.size ? content.data : "", content.size));
    return failed ? NULL : message;
}

bool tri_chat_is_continued(const json_t *request) {
    return json_is_true(json_object_get(request, "continue_final_message"));
}

// ---- Checking ----

static tritium_status check_messages(const json_t *messages, tritium_error *error) {
    if (!json_is_array(messages)) return REFUSE(error, "the request needs `messages`, an array");
    if (json_array_size(messages) == 0)
        return REFUSE(error, "a conversation needs at least one message");
    for (size_t i = 0; i < json_array_size(messages); i++)
        if (!json_is_string(json_object_get(json_array_get(messages, i), "role")))
            return REFUSE(error, "`messages[%zu]` must be an object with a string `role`", i);
    return TRITIUM_OK;
}

static tritium_status check(json_t *request, tritium_error *error) {
    TRI_TRY(check_messages(tri_chat_messages(request), error));
    const json_t *tools = tri_json_member(request, "tools");
    const json_t *kwargs = tri_json_member(request, KWARGS);
    const json_t *prompt = tri_json_member(request, "add_generation_prompt");
    if (tools && !json_is_array(tools)) return REFUSE(error, "`tools` must be an array");
    if (kwargs && !json_is_object(kwargs)) return REFUSE(error, "`%s` must be an object", KWARGS);
    if (json_object_get(kwargs, "messages"))
        return REFUSE(error, "`%s` cannot replace `messages`", KWARGS);
    if (prompt && !json_is_boolean(prompt))
        return REFUSE(error, "`add_generation_prompt` must be true or false");
    if (tri_chat_is_continued(request) && json_is_true(prompt))
        return REFUSE(error,
                      "`continue_final_message` and `add_generation_prompt` cannot both be true");
    if (tri_json_member(request, "chat_template"))
        return TRI_FAIL_OPTION(
            error, TRITIUM_BAD_ARGUMENT, TRI_OPTION_TEMPLATE,
            "a request cannot hold its `chat_template`; give the template separately");
    return TRITIUM_OK;
}

// ---- The variables. These return false when memory runs out. ----

// `unmarked` begins with the roles.
static json_t *unmarked_role(const json_t *unmarked, json_t *role) {
    for (size_t i = 0; i < TRI_COUNT(ROLES); i++)
        if (tri_json_equals(role, ROLES[i])) return json_array_get(unmarked, i);
    return role;
}

// A null field is left out, since clients send `content: null` and templates would print "None".
static bool add_messages(json_t *variables, const json_t *messages, const json_t *unmarked) {
    json_t *copies = json_array();
    if (json_object_set_new(variables, "messages", copies)) return false;
    for (size_t i = 0; i < json_array_size(messages); i++) {
        json_t *copy = json_object(), *value;
        if (json_array_append_new(copies, copy)) return false;
        const char *key;
        json_object_foreach (json_array_get(messages, i), key, value) {
            if (strcmp(key, "role") == 0) value = unmarked_role(unmarked, value);
            if (!json_is_null(value) && json_object_set_nocheck(copy, key, value)) return false;
        }
    }
    return true;
}

static bool add_token(json_t *variables, json_t *unmarked, const char *variable,
                      const tritium_tokenizer *tokenizer, tritium_token token) {
    size_t size;
    const char *bytes = tritium_token_bytes(tokenizer, token, &size);
    if (!bytes) return true;
    json_t *name = json_stringn_nocheck(bytes, size);
    return !json_array_append_new(unmarked, name) && !json_object_set(variables, variable, name);
}

// From the request, else from its kwargs, else the default.
static bool add_argument(json_t *variables, const json_t *request, const char *key,
                         json_t *otherwise) {
    json_t *given = tri_json_member(request, key);
    if (!given && json_object_get(variables, key)) return true;
    return !json_object_set(variables, key, given ? given : otherwise);
}

tritium_status tri_chat_variables(const tritium_tokenizer *tokenizer, json_t *request,
                                  json_t *variables, json_t *unmarked, tritium_error *error) {
    TRI_TRY(check(request, error));
    json_t *kwargs = tri_json_member(request, KWARGS);
    bool good = true;
    for (size_t i = 0; good && i < TRI_COUNT(ROLES); i++)
        good = !json_array_append_new(unmarked, json_string(ROLES[i]));
    good =
        good && add_messages(variables, tri_chat_messages(request), unmarked) &&
        add_token(variables, unmarked, "bos_token", tokenizer, tri_tokenizer_bos(tokenizer)) &&
        add_token(variables, unmarked, "eos_token", tokenizer, tri_tokenizer_eos(tokenizer)) &&
        add_token(variables, unmarked, "pad_token", tokenizer, tri_tokenizer_pad(tokenizer)) &&
        add_token(variables, unmarked, "unk_token", tokenizer, tri_tokenizer_unknown(tokenizer)) &&
        (!kwargs || !json_object_update(variables, kwargs)) &&
        add_argument(variables, request, "tools", json_null()) &&
        add_argument(variables, request, "documents", json_null()) &&
        add_argument(variables, request, "add_generation_prompt",
                     json_boolean(!tri_chat_is_continued(request)));
    return good ? TRITIUM_OK : TRI_NO_MEMORY(error, "the conversation");
}

// ---- What a template leaves out ----

static bool is_filled(const json_t *value) {
    return json_string_length(value) || json_array_size(value) || json_object_size(value);
}

// This needs the parser: a text search would find `think` in a template that only writes <think>.
static tritium_status note_unread(tri_span source, const char *variable, const char **unused,
                                  tritium_error *error) {
    bool mentioned;
    TRI_TRY(tri_jinja_mentions(source, variable, &mentioned, error));
    if (!mentioned) *unused = variable;
    return TRITIUM_OK;
}

// Templates drop past reasoning on purpose, and match results to calls by their order.
static bool may_go_unused(const json_t *message, const char *key) {
    return strcmp(key, "role") == 0 || strcmp(key, "content") == 0 ||
           strcmp(key, "reasoning_content") == 0 ||
           tri_json_equals(json_object_get(message, "role"), "tool");
}

static const char *unused_field(tri_span source, const json_t *messages) {
    for (size_t i = 0; i < json_array_size(messages); i++) {
        json_t *message = json_array_get(messages, i), *value;
        const char *key;
        json_object_foreach (message, key, value) {
            if (!may_go_unused(message, key) && is_filled(value) && !tri_span_contains(source, key))
                return key;
        }
    }
    return NULL;
}

tritium_status tri_chat_unused_part(tri_span source, json_t *request, const char **unused,
                                    tritium_error *error) {
    static const char *const LISTS[] = {"tools", "documents"};
    *unused = NULL;
    for (size_t i = 0; i < TRI_COUNT(LISTS) && !*unused; i++)
        if (is_filled(json_object_get(request, LISTS[i])))
            TRI_TRY(note_unread(source, LISTS[i], unused, error));
    const char *key;
    json_t *value;
    json_object_foreach (json_object_get(request, KWARGS), key, value) {
        if (!*unused) TRI_TRY(note_unread(source, key, unused, error));
    }
    if (!*unused) *unused = unused_field(source, tri_chat_messages(request));
    return TRITIUM_OK;
}

// ---- Content in parts ----

// A template would write a placeholder for these, and the model would answer about nothing.
static const char *medium_of(const json_t *part) {
    static const char *const MEDIA[] = {"image", "image_url", "video", "audio", "input_audio"};
    for (size_t i = 0; i < TRI_COUNT(MEDIA); i++)
        if (tri_json_equals(json_object_get(part, "type"), MEDIA[i]) ||
            tri_json_member(part, MEDIA[i]))
            return MEDIA[i];
    return NULL;
}

tritium_status tri_chat_check_parts(tri_span source, json_t *request, tritium_error *error) {
    const bool reads_parts = tri_span_contains(source, ".text") ||
                             tri_span_contains(source, "'text'") ||
                             tri_span_contains(source, "\"text\"");
    const json_t *messages = tri_chat_messages(request);
    for (size_t i = 0; i < json_array_size(messages); i++) {
        const json_t *message = json_array_get(messages, i);
        const json_t *parts = json_object_get(message, "content");
        // A tool's result may be any JSON, which templates print as it is.
        const bool is_data = tri_json_equals(json_object_get(message, "role"), "tool");
        if (is_data && !reads_parts) continue;
        for (size_t k = 0; k < json_array_size(parts); k++) {
            const char *medium = medium_of(json_array_get(parts, k));
            if (medium)
                return REFUSE(error, "`messages[%zu]` has a part with `%s`; models take text only",
                              i, medium);
        }
        if (json_is_array(parts) && !reads_parts)
            return REFUSE(error,
                          "the chat template cannot read parts; give the `content` of "
                          "`messages[%zu]` as a string",
                          i);
    }
    return TRITIUM_OK;
}
