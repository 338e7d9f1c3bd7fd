// Puts a request's tools, earlier calls and results in the form that its template can render.
#include <stdlib.h>

#include "base/json.h"
#include "text/chat/chat.h"
#include "text/tools/tool_set.h"

#define REFUSE(a, problem) \
    TRI_FAIL((a)->error, TRITIUM_BAD_ARGUMENT, "`messages[%zu]` %s", (a)->index, problem)

typedef struct held_result {
    json_t *message;
    size_t index, call; // among the request's messages, and among the assistant's calls
} held_result;

typedef struct adapter {
    bool native; // the template supports tools
    tri_call_form form;
    json_t *turns;
    size_t index;         // of the current message
    const json_t *calls;  // of the assistant's last message
    json_t *call_indices; // an object: for each of their ids, the first call that has it
    size_t result_count;  // since that message
    tri_buffer held;      // held_result: the latest results, which are not yet in `turns`
    tritium_error *error;
} adapter;

static tritium_status check_memory(const adapter *a, bool allocated) {
    return allocated ? TRITIUM_OK : TRI_NO_MEMORY(a->error, "the conversation");
}

static bool has_role(const json_t *message, const char *role) {
    return tri_json_equals(json_object_get(message, "role"), role);
}

static void append_json(tri_buffer *text, const json_t *value, size_t flags) {
    if (!tri_json_append(value, flags | JSON_ENCODE_ANY, text)) text->failed = true;
}

// Jansson's own shallow copy would pass over a member that it had no memory for.
static json_t *copy_of(json_t *object) {
    json_t *copy = json_object();
    if (copy && json_object_update(copy, object) == 0) return copy;
    json_decref(copy);
    return NULL;
}

// Frees `text`.
static tritium_status set_content(const adapter *a, json_t *turn, tri_buffer *text) {
    const tri_span span = tri_buffer_span(text);
    const bool set =
        !text->failed &&
        !json_object_set_new(turn, "content", json_stringn_nocheck(span.data, span.size));
    tri_buffer_free(text);
    return check_memory(a, set);
}

static tritium_status read_content(const adapter *a, const json_t *turn, tri_span *text) {
    const json_t *content = tri_json_member(turn, "content");
    *text = tri_json_span(content);
    return !content || json_is_string(content)
               ? TRITIUM_OK
               : REFUSE(a, "must have a string as its `content`, to go with tools");
}

// ---- Calls ----

// Text that is not a JSON object, such as that of a truncated call, becomes a single argument.
static json_t *arguments_object(json_t *given) {
    const tri_span text = tri_json_span(given);
    if (json_is_object(given)) return json_incref(given);
    if (text.size == 0) return json_object();
    json_t *parsed = NULL;
    const tritium_status status = tri_json_parse_allowing(TRI_JSON_REPEATED_KEYS, text.data,
                                                          text.size, "arguments", &parsed, NULL);
    if (status == TRITIUM_OUT_OF_MEMORY || json_is_object(parsed)) return parsed;
    json_decref(parsed);
    return json_pack("{sO}", "arguments", given);
}

static tritium_status pass_calls(const adapter *a, json_t *turn) {
    json_t *calls = json_array();
    bool good = !json_object_set_new(turn, "tool_calls", calls) &&
                (tri_json_member(turn, "content") ||
                 !json_object_set_new(turn, "content", json_string("")));
    for (size_t i = 0; good && i < json_array_size(a->calls); i++) {
        json_t *given = json_array_get(a->calls, i), *call = copy_of(given);
        good =
            !json_array_append_new(calls, call) &&
            !json_object_set_new(call, "function", copy_of(json_object_get(given, "function"))) &&
            !json_object_set_new(json_object_get(call, "function"), "arguments",
                                 arguments_object(tri_function_member(given, "arguments")));
    }
    return check_memory(a, good);
}

// Writes the calls into the content, in the form that the grammar enforces for new calls.
static tritium_status write_calls(const adapter *a, json_t *turn) {
    const bool wrapped = a->form == TRI_CALL_WRAPPED;
    tri_span content;
    TRI_TRY(read_content(a, turn, &content));
    tri_buffer text = {0};
    tri_buffer_append(&text, content.data, content.size);
    for (size_t i = 0; i < json_array_size(a->calls); i++) {
        const json_t *call = json_array_get(a->calls, i);
        const json_t *arguments = tri_function_member(call, "arguments");
        const tri_span given =
            json_string_length(arguments) ? tri_json_span(arguments) : tri_span_of("{}");
        tri_buffer_printf(&text, "%s%s{\"name\": ", text.size ? "\n" : "",
                          wrapped ? "<tool_call>\n" : "");
        append_json(&text, tri_function_member(call, "name"), 0);
        tri_buffer_append_string(&text, ", \"arguments\": ");
        if (json_is_object(arguments))
            append_json(&text, arguments, 0);
        else
            tri_buffer_append(&text, given.data, given.size);
        tri_buffer_append_string(&text, wrapped ? "}\n</tool_call>" : "}");
    }
    json_object_del(turn, "tool_calls");
    return set_content(a, turn, &text);
}

// An id may be any JSON value, so its key is its JSON text.
static tri_buffer key_of(const json_t *id) {
    tri_buffer key = {0};
    append_json(&key, id, JSON_SORT_KEYS);
    return key;
}

static tritium_status index_call(const adapter *a, const json_t *id, size_t index) {
    if (!id) return TRITIUM_OK;
    tri_buffer key = key_of(id);
    const bool good =
        !key.failed &&
        (json_object_get(a->call_indices, key.data) ||
         !json_object_set_new_nocheck(a->call_indices, key.data, json_integer((json_int_t)index)));
    tri_buffer_free(&key);
    return check_memory(a, good);
}

static tritium_status adapt_calls(adapter *a, json_t *turn) {
    a->calls = tri_json_member(turn, "tool_calls");
    a->result_count = 0;
    json_decref(a->call_indices);
    a->call_indices = json_object();
    TRI_TRY(check_memory(a, a->call_indices));
    if (a->calls && !json_is_array(a->calls))
        return REFUSE(a, "has `tool_calls` that are not an array");
    for (size_t i = 0; i < json_array_size(a->calls); i++) {
        const json_t *call = json_array_get(a->calls, i);
        const json_t *arguments = tri_function_member(call, "arguments");
        if (!json_is_string(tri_function_member(call, "name")) ||
            (arguments && !json_is_string(arguments) && !json_is_object(arguments)))
            return REFUSE(a, "has `tool_calls` without a `function.name`, or with "
                             "`function.arguments` that are neither JSON text nor an object");
        // Each result may repeat the name.
        if (json_string_length(tri_function_member(call, "name")) > TRI_MAX_TOOL_NAME)
            return TRI_FAIL(
                a->error, TRITIUM_BAD_ARGUMENT,
                "`messages[%zu]` calls a function whose name is over the limit of %d bytes",
                a->index, TRI_MAX_TOOL_NAME);
        TRI_TRY(index_call(a, tri_json_member(call, "id"), i));
    }
    if (json_array_size(a->calls) == 0) return TRITIUM_OK;
    return a->native ? pass_calls(a, turn) : write_calls(a, turn);
}

// ---- Results ----

// The index of the call that a result answers, or the number of calls. Without ids, results answer
// the calls in order.
static tritium_status find_call(const adapter *a, const json_t *result, size_t *call) {
    const json_t *id = tri_json_member(result, "tool_call_id");
    *call = tri_min(a->result_count, json_array_size(a->calls));
    if (!id) return TRITIUM_OK;
    tri_buffer key = key_of(id);
    const json_t *index = key.failed ? NULL : json_object_get(a->call_indices, key.data);
    const bool allocated = !key.failed;
    tri_buffer_free(&key);
    *call = index ? (size_t)json_integer_value(index) : json_array_size(a->calls);
    return check_memory(a, allocated);
}

static int compare_results(const void *left, const void *right) {
    const held_result *a = left, *b = right;
    if (a->call != b->call) return a->call < b->call ? -1 : 1;
    return (a->index > b->index) - (a->index < b->index);
}

// Templates write no ids, so consecutive results go in the order of their calls.
static tritium_status append_held_results(adapter *a) {
    held_result *results = (void *)a->held.data;
    const size_t count = a->held.size / sizeof *results;
    if (count > 1) qsort(results, count, sizeof *results, compare_results);
    bool good = !a->held.failed;
    for (size_t i = 0; good && i < count; i++)
        good = !json_array_append(a->turns, results[i].message);
    tri_buffer_truncate(&a->held, 0);
    return check_memory(a, good);
}

// For a template without tools, a result is a user's message.
static tritium_status write_result(const adapter *a, const json_t *message, size_t call) {
    const json_t *name = tri_function_member(json_array_get(a->calls, call), "name");
    tri_span result;
    TRI_TRY(read_content(a, message, &result));
    tri_buffer text = {0};
    tri_buffer_printf(&text, "Result of %s: ", json_string_value(name));
    tri_buffer_append(&text, result.data, result.size);
    const bool added =
        !text.failed && tri_chat_add_message(a->turns, "user", tri_buffer_span(&text));
    tri_buffer_free(&text);
    return check_memory(a, added);
}

static tritium_status adapt_result(adapter *a, json_t *message) {
    size_t call;
    TRI_TRY(find_call(a, message, &call));
    if (call == json_array_size(a->calls))
        return REFUSE(a, "needs the `tool_call_id` of a call in the assistant's last message");
    a->result_count++;
    if (!a->native) return write_result(a, message, call);
    tri_buffer_append(&a->held, &(held_result){message, a->index, call}, sizeof(held_result));
    return TRITIUM_OK;
}

// ---- The tools ----

static tritium_status pass_tools(const adapter *a, const tri_tool_set *set, json_t *request) {
    json_t *tools = json_array();
    bool good = !json_object_set_new(request, "tools", tools);
    for (size_t i = 0; good && i < set->count; i++) good = !json_array_append(tools, set->tools[i]);
    return check_memory(a, good);
}

// Describes the tools in the system message, for a template that would not show them to the model.
static tritium_status describe_tools(adapter *a, const tri_tool_set *set) {
    a->index = 0;
    if (!has_role(json_array_get(a->turns, 0), "system"))
        TRI_TRY(check_memory(
            a, !json_array_insert_new(a->turns, 0, json_pack("{ss}", "role", "system"))));
    json_t *turn = json_array_get(a->turns, 0);
    tri_span system;
    TRI_TRY(read_content(a, turn, &system));
    tri_buffer text = {0};
    tri_buffer_append(&text, system.data, system.size);
    if (system.size) tri_buffer_append_string(&text, "\n\n");
    tri_buffer_append_string(
        &text, a->form == TRI_CALL_BARE
                   ? "Call a function by replying {\"name\": ..., \"arguments\": {...}}."
                   : "Answer in words, or, if you need to, call a function by replying\n"
                     "<tool_call>\n{\"name\": ..., \"arguments\": {...}}\n</tool_call>\n"
                     "Its result will come in the next message.");
    tri_buffer_append_string(&text, " The functions:");
    for (size_t i = 0; i < set->count; i++) {
        tri_buffer_append_string(&text, "\n");
        append_json(&text, json_object_get(set->tools[i], "function"), JSON_COMPACT);
    }
    return set_content(a, turn, &text);
}

// ---- The request ----

// A value that is not an object is passed on, for tri_chat_variables to refuse.
static tritium_status adapt_message(adapter *a, json_t *message) {
    if (has_role(message, "tool")) return adapt_result(a, message);
    TRI_TRY(append_held_results(a));
    json_t *turn = json_is_object(message) ? copy_of(message) : json_incref(message);
    TRI_TRY(check_memory(a, !json_array_append_new(a->turns, turn)));
    return has_role(turn, "assistant") ? adapt_calls(a, turn) : TRITIUM_OK;
}

static tritium_status adapt_messages(adapter *a, const json_t *messages) {
    tritium_status status = TRITIUM_OK;
    for (; status == TRITIUM_OK && a->index < json_array_size(messages); a->index++)
        status = adapt_message(a, json_array_get(messages, a->index));
    if (status == TRITIUM_OK) status = append_held_results(a);
    json_decref(a->call_indices);
    tri_buffer_free(&a->held);
    return status;
}

tritium_status tri_chat_adapt_tools(tri_span source, json_t *request, json_t **adapted,
                                    tritium_error *error) {
    const json_t *messages = tri_chat_messages(request);
    *adapted = NULL;
    if (json_array_size(messages) == 0) {
        *adapted = json_incref(request);
        return TRITIUM_OK;
    }
    tri_tool_set set;
    TRI_TRY(tri_tool_set_read(&set, request, error));
    adapter a = {.native = tri_template_supports_tools(source),
                 .form = tri_call_form_of(source, &set),
                 .turns = json_array(),
                 .error = error};
    *adapted = json_is_object(request) ? copy_of(request) : json_object();
    TRI_TRY(check_memory(&a, !json_object_set_new(*adapted, "messages", a.turns)));
    TRI_TRY(adapt_messages(&a, messages));
    json_object_del(*adapted, "tools");
    if (set.count == 0) return TRITIUM_OK;
    return a.native ? pass_tools(&a, &set, *adapted) : describe_tools(&a, &set);
}
