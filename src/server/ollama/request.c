#include <string.h>
#include <strings.h>

#include "base/size.h"
#include "server/ollama/ollama.h"
#include "server/request/translate.h"

// ---- What both routes share ----

static bool begin_chat(tri_fields *fields, tri_request *request, const char *param,
                       tri_translation *t) {
    const json_t *think = tri_fields_take(fields, "think");
    tri_thinking thinking = {.effort = json_string_value(think), .param = "think"};
    if (json_is_boolean(think)) thinking.effort = json_is_true(think) ? "on" : "off";
    if (think && !thinking.effort)
        return TRI_REFUSE(fields->fault, "think",
                          "`think` must be true, false, or a level such as \"low\"");
    return tri_request_begin_chat(request, thinking, fields->fault) &&
           tri_translation_begin(t, request, param, fields->fault);
}

static bool read_format(tri_fields *fields, tri_request *request) {
    const json_t *format = tri_fields_take(fields, "format");
    if (!format || tri_json_equals(format, "")) return true;
    if (!json_is_object(format) && !tri_json_equals(format, "json"))
        return TRI_REFUSE(fields->fault, "format", "`format` must be \"json\" or a JSON schema");
    return tri_request_set_schema(request, json_is_object(format) ? format : NULL, false, "format",
                                  fields->fault);
}

static bool read_common(tri_fields *fields, tri_request *request) {
    tri_fields_take(fields, "keep_alive"); // a model stays loaded
    request->stream = true;
    // A prompt is never cut to fit, so true is named among the ignored fields.
    if (json_is_false(json_object_get(fields->root, "truncate")))
        tri_fields_take(fields, "truncate");
    if (json_is_false(json_object_get(fields->root, "shift"))) tri_fields_take(fields, "shift");
    bool logprobs = false;
    if (!tri_fields_flag(fields, "logprobs", &logprobs)) return false;
    if (logprobs)
        return TRI_REFUSE(fields->fault, "logprobs",
                          "`logprobs` is supported at /v1/chat/completions, not here");
    tri_fields options;
    const bool good = tri_fields_open_member(&options, fields, "options") &&
                      tri_read_sampling(&options, request) && tri_fields_finish(&options);
    tri_fields_close(&options);
    return good && read_format(fields, request) &&
           tri_fields_flag(fields, "stream", &request->stream);
}

// A number of seconds, or a text such as "0s" or "1h30m".
static bool is_zero_duration(const json_t *duration) {
    const char *text = json_string_value(duration);
    if (text) return strchr(text, '0') && !strpbrk(text, "123456789");
    return json_is_number(duration) && json_number_value(duration) == 0;
}

// The model is loaded by now. The request becomes a completion of one token with no reply, so
// that the driver needs no path of its own for it.
static bool only_load(tri_fields *fields, tri_request *request) {
    request->only_loads = true;
    ((tri_ollama_state *)request->state)->unloads =
        is_zero_duration(tri_fields_take(fields, "keep_alive"));
    json_t *prompt = json_pack("[i]", 0);
    const bool good = (prompt || TRI_DENY_NO_MEMORY(fields->fault)) &&
                      tri_request_begin_completion(request, prompt, 0, fields->fault) &&
                      read_common(fields, request);
    json_decref(prompt);
    request->options.max_tokens = 0;
    return good;
}

// ---- /api/chat ----

// In this API calls need not have ids. A result belongs to the first unanswered call whose name and
// id match, where both sides give them.
typedef struct open_calls {
    const json_t *calls[TRI_MAX_TOOLS]; // of the assistant's last turn; NULL once answered
    size_t count;
    bool in_turn; // the latest message was the assistant's
} open_calls;

static const json_t *name_of(const json_t *call) {
    return json_object_get(json_object_get(call, "function"), "name");
}

static bool read_calls(tri_translation *t, const json_t *message, open_calls *open) {
    const json_t *calls = tri_json_member(message, "tool_calls");
    if (calls && !json_is_array(calls))
        return TRI_REFUSE(t->fault, "messages", "a message's `tool_calls` must be an array");
    if (!open->in_turn) open->count = 0;
    if (json_array_size(calls) > TRI_MAX_TOOLS - open->count)
        return TRI_REFUSE(t->fault, "messages", "a turn may hold at most %d calls", TRI_MAX_TOOLS);
    for (size_t i = 0; i < json_array_size(calls); i++) {
        const json_t *call = json_array_get(calls, i),
                     *function = json_object_get(call, "function");
        json_t *id = json_sprintf("call_%zu", open->count), *none = json_object();
        json_t *arguments = tri_json_member(function, "arguments");
        open->calls[open->count++] = call;
        const bool good = ((id && none) || TRI_DENY_NO_MEMORY(t->fault)) &&
                          tri_translate_call(t, id, json_object_get(function, "name"),
                                             arguments ? arguments : none);
        json_decref(id);
        json_decref(none);
        if (!good) return false;
    }
    return true;
}

static bool agree(const json_t *one, const json_t *other) {
    return !json_string_length(one) || !json_string_length(other) || json_equal(one, other);
}

static bool read_result(tri_translation *t, const json_t *message, open_calls *open) {
    for (size_t i = 0; i < open->count; i++) {
        const json_t *call = open->calls[i];
        if (!call || !agree(json_object_get(message, "tool_name"), name_of(call)) ||
            !agree(json_object_get(message, "tool_call_id"), json_object_get(call, "id")))
            continue;
        open->calls[i] = NULL;
        json_t *id = json_sprintf("call_%zu", i);
        const bool good = (id || TRI_DENY_NO_MEMORY(t->fault)) &&
                          tri_translate_result(t, id, json_object_get(message, "content"));
        json_decref(id);
        return good;
    }
    return TRI_REFUSE(t->fault, "messages",
                      "a tool's message must answer a call in the assistant's last turn; send the "
                      "assistant's message back with its `tool_calls`");
}

// Ollama takes a role in any case.
static bool has_role(const json_t *message, const char *role) {
    const json_t *given = json_object_get(message, "role");
    return json_string_length(given) == strlen(role) &&
           strcasecmp(json_string_value(given), role) == 0;
}

static bool read_message(tri_translation *t, const json_t *message, open_calls *open) {
    static const char *const ROLES[] = {"system", "user", "assistant"};
    if (!tri_field_is_empty(tri_json_member(message, "images")))
        return TRI_REFUSE(t->fault, "messages",
                          "a message has `images`; this model takes text only");
    if (has_role(message, "tool")) return read_result(t, message, open);
    for (size_t i = 0; i < TRI_COUNT(ROLES); i++) {
        if (!has_role(message, ROLES[i])) continue;
        json_t *thinking = tri_json_member(message, "thinking");
        return tri_translate_message(t, ROLES[i]) &&
               tri_translate_content(t, json_object_get(message, "content")) &&
               (!has_role(message, "assistant") ||
                ((!thinking || tri_translate_reasoning(t, thinking)) &&
                 read_calls(t, message, open)));
    }
    return TRI_REFUSE(t->fault, "messages",
                      "a message needs a `role`: system, user, assistant or tool");
}

static bool read_chat(tri_fields *fields, tri_request *request) {
    const json_t *messages = tri_fields_take(fields, "messages");
    json_t *tools = tri_fields_take(fields, "tools");
    if (messages && !json_is_array(messages))
        return TRI_REFUSE(fields->fault, "messages", "`messages` must be an array");
    if (json_array_size(messages) == 0) return only_load(fields, request);
    tri_translation t;
    open_calls open = {0};
    if (!begin_chat(fields, request, "messages", &t)) return false;
    for (size_t i = 0; i < json_array_size(messages); i++) {
        const json_t *message = json_array_get(messages, i);
        if (!read_message(&t, message, &open)) return false;
        open.in_turn = has_role(message, "assistant");
    }
    return tri_translation_end(&t, true) &&
           tri_request_set_chat(request, "tools", tools, fields->fault) &&
           read_common(fields, request);
}

// ---- /api/generate ----

static bool refuse_if_given(tri_fields *fields, const char *key, const char *way_out) {
    return tri_field_is_empty(tri_fields_take(fields, key)) ||
           TRI_REFUSE(fields->fault, key, "`%s` is not supported; %s", key, way_out);
}

static bool read_generate(tri_fields *fields, tri_request *request) {
    ((tri_ollama_state *)request->state)->generates = true;
    json_t *prompt = tri_fields_take(fields, "prompt"), *system = tri_fields_take(fields, "system");
    bool raw = false;
    if (!refuse_if_given(fields, "context", "send the conversation to /api/chat") ||
        !refuse_if_given(fields, "template", "render the prompt yourself, and set `raw`") ||
        !tri_fields_flag(fields, "raw", &raw))
        return false;
    if (!prompt || tri_json_equals(prompt, "")) return only_load(fields, request);
    if (!json_is_string(prompt))
        return TRI_REFUSE(fields->fault, "prompt", "`prompt` must be a string");
    if (raw)
        return refuse_if_given(fields, "system", "with `raw`, write it into the prompt") &&
               tri_request_begin_completion(request, prompt, TRITIUM_ADD_BOS | TRITIUM_SPECIAL,
                                            fields->fault) &&
               read_common(fields, request);
    tri_translation t;
    return begin_chat(fields, request, "prompt", &t) && tri_translate_system(&t, system) &&
           tri_translate_message(&t, "user") && tri_translate_text(&t, prompt) &&
           read_common(fields, request);
}

// ---- The routes ----

#define OLLAMA_API(reader)                                                             \
    {                                                                                  \
        .stream_type = "application/x-ndjson", .state_size = sizeof(tri_ollama_state), \
        .read = (reader), .write_event = tri_ollama_write_event,                       \
        .write_whole = tri_ollama_write_whole                                          \
    }

const tri_api tri_ollama_chat_api = OLLAMA_API(read_chat);
const tri_api tri_ollama_generate_api = OLLAMA_API(read_generate);

bool tri_ollama_chat(tri_service *service, tri_exchange *exchange, tri_fault *fault) {
    return tri_driver_generate(&tri_ollama_chat_api, service, exchange, fault);
}

bool tri_ollama_generate(tri_service *service, tri_exchange *exchange, tri_fault *fault) {
    return tri_driver_generate(&tri_ollama_generate_api, service, exchange, fault);
}
