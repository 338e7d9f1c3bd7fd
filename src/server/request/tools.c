// A forced tool call comes down to one JSON schema for the reply.
#include <string.h>

#include "base/json_write.h"
#include "server/request/parts.h"
#include "server/tool_call.h"
#include "text/chat/chat.h"

static void append_json(tri_buffer *out, const json_t *value) {
    if (!tri_json_append(value, JSON_COMPACT, out)) out->failed = true;
}

// NULL unless `tool` is a function with a name that OpenAI would take.
static const char *name_of(const json_t *tool) {
    static const char ALLOWED[] =
        "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-";
    const json_t *name = json_object_get(json_object_get(tool, "function"), "name");
    const size_t length = json_string_length(name);
    const bool fit = tri_json_equals(json_object_get(tool, "type"), "function") && length &&
                     length <= TRI_MAX_TOOL_NAME &&
                     strspn(json_string_value(name), ALLOWED) == length;
    return fit ? json_string_value(name) : NULL;
}

static json_t *parameters_of(const json_t *tool) {
    return tri_json_member(json_object_get(tool, "function"), "parameters");
}

// The index of the first tool of that name, or the number of tools.
static size_t find_tool(const json_t *tools, const char *name) {
    size_t i = 0;
    while (i < json_array_size(tools) && strcmp(name_of(json_array_get(tools, i)), name) != 0) i++;
    return i;
}

static bool check_tools(const json_t *tools, tri_fault *fault) {
    if (tools && (!json_is_array(tools) || json_array_size(tools) > TRI_MAX_TOOLS))
        return TRI_REFUSE(fault, "tools", "`tools` must be an array of at most %d functions",
                          TRI_MAX_TOOLS);
    for (size_t i = 0; i < json_array_size(tools); i++) {
        const json_t *tool = json_array_get(tools, i);
        const char *name = name_of(tool);
        if (!name || (parameters_of(tool) && !json_is_object(parameters_of(tool))))
            return TRI_REFUSE(fault, "tools",
                              "`tools[%zu]` must be {\"type\": \"function\", \"function\": "
                              "{\"name\": ..., \"parameters\": {...}}}, with a name of at most %d "
                              "letters, digits, _ and -",
                              i, TRI_MAX_TOOL_NAME);
        if (find_tool(tools, name) != i)
            return TRI_REFUSE(fault, "tools", "two tools are named %s", name);
    }
    return true;
}

// A tool's schema moves to #/$defs/NAME, so its references to itself must follow.
// NOLINTNEXTLINE(misc-no-recursion): as deep as the document, which the JSON parser limits
static bool move_references(json_t *node, const char *name) {
    for (size_t i = 0; i < json_array_size(node); i++)
        if (!move_references(json_array_get(node, i), name)) return false;
    const char *key;
    json_t *member;
    json_object_foreach (node, key, member) {
        const char *target = strcmp(key, "$ref") == 0 ? json_string_value(member) : NULL;
        if (target && target[0] == '#') {
            json_t *moved = json_sprintf("#/$defs/%s%s", name, target + 1);
            if (json_object_set_new(node, key, moved) != 0) return false;
        } else if (!move_references(member, name)) {
            return false;
        }
    }
    return true;
}

// The reply is a call of one of the tools from `first` to before `end`.
static void write_call_schema(tri_buffer *out, const json_t *tools, size_t first, size_t end) {
    tri_buffer_append_string(out, "{\"anyOf\":[");
    for (size_t i = first; i < end; i++) {
        const char *name = name_of(json_array_get(tools, i));
        tri_buffer_printf(out,
                          "%s{\"type\":\"object\",\"properties\":{\"name\":{\"const\":\"%s\"},"
                          "\"arguments\":{\"$ref\":\"#/$defs/%s\"}},"
                          "\"required\":[\"name\",\"arguments\"],\"additionalProperties\":false}",
                          i > first ? "," : "", name, name);
    }
    tri_buffer_append_string(out, "],\"$defs\":{");
    for (size_t i = first; i < end; i++) {
        const json_t *tool = json_array_get(tools, i);
        json_t *parameters = parameters_of(tool);
        tri_buffer_printf(out, "%s\"%s\":", i > first ? "," : "", name_of(tool));
        if (!json_object_size(parameters))
            tri_buffer_append_string(out, "{\"type\":\"object\",\"additionalProperties\":false}");
        else if (move_references(parameters, name_of(tool)))
            append_json(out, parameters);
        else
            out->failed = true;
    }
    tri_buffer_append_string(out, "}}");
}

// The schema holds the model to the form; only this note tells it what the tools mean.
static bool describe_tools(json_t *turns, const json_t *tools, size_t first, size_t end,
                           tri_fault *fault) {
    tri_buffer note = {0};
    const json_t *opening = json_array_get(turns, 0);
    if (tri_json_equals(json_object_get(opening, "role"), "system")) {
        const json_t *content = json_object_get(opening, "content");
        tri_buffer_append(&note, json_string_value(content), json_string_length(content));
        tri_buffer_append_string(&note, "\n\n");
        json_array_remove(turns, 0);
    }
    tri_buffer_append_string(&note, "Call a function by replying "
                                    "{\"name\": ..., \"arguments\": {...}}. The functions:");
    for (size_t i = first; i < end; i++) {
        tri_buffer_append_string(&note, "\n");
        append_json(&note, json_object_get(json_array_get(tools, i), "function"));
    }
    json_t *turn =
        note.failed ? NULL : tri_chat_add_message(turns, "system", tri_buffer_span(&note));
    tri_buffer_free(&note);
    if (!turn || json_array_insert(turns, 0, turn)) return TRI_EXHAUSTED(fault);
    json_array_remove(turns, json_array_size(turns) - 1);
    return true;
}

bool tri_prepare_tools(tri_request *request, tri_fault *fault) {
    const json_t *tools = json_object_get(request->chat, "tools");
    const json_t *choice = json_object_get(request->chat, "tool_choice");
    if (!check_tools(tools, fault)) return false;

    size_t first = 0;
    size_t end = json_array_size(tools);
    const bool automatic = !choice || tri_json_equals(choice, "auto");
    if (tri_json_equals(choice, "none") || (automatic && !end)) return true;
    if (automatic)
        return TRI_REFUSE(fault, "tool_choice",
                          "`tools` with `tool_choice` \"auto\" (the default) is not supported, "
                          "because the model's chat template has no way to signal a call; set "
                          "`tool_choice` to \"required\", to one function, or to \"none\"");
    const char *name = name_of(choice);
    if (!name && !tri_json_equals(choice, "required"))
        return TRI_REFUSE(fault, "tool_choice",
                          "`tool_choice` must be \"none\", \"required\" or {\"type\": "
                          "\"function\", \"function\": {\"name\": ...}}");
    if (name) first = find_tool(tools, name);
    if (first == end)
        return TRI_REFUSE(fault, "tool_choice", "`tool_choice` asks for %s, but `tools` has none%s",
                          name ? name : "a call", name ? " of that name" : "");
    if (name) end = first + 1;
    if (request->schema)
        return TRI_REFUSE(fault, "response_format",
                          "a reply cannot both fit `response_format` and be a forced tool call");

    json_t *turns = json_object_get(request->template_input, "messages");
    if (!describe_tools(turns, tools, first, end, fault)) return false;
    tri_buffer schema = {0};
    write_call_schema(&schema, tools, first, end);
    request->calls_tool = true;
    request->schema_param = "tools";
    request->options.json_schema = request->schema = tri_buffer_take(&schema);
    return request->schema || TRI_EXHAUSTED(fault);
}
