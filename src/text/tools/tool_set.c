#include "text/tools/tool_set.h"

#define REFUSE(error, ...) TRI_FAIL(error, TRITIUM_BAD_ARGUMENT, __VA_ARGS__)
#define A_FUNCTION "{\"type\": \"function\", \"function\": {\"name\": ...}}"

// NULL unless `tool` is a function whose name needs no escape in any form of call.
static const char *name_of(const json_t *tool) {
    static const char ALLOWED[] =
        "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-.:/";
    const tri_span name = tri_json_span(tri_function_member(tool, "name"));
    const json_t *type = tri_json_member(tool, "type"); // Ollama's clients may leave it out
    const bool fit = (!type || tri_json_equals(type, "function")) && name.size &&
                     name.size <= TRI_MAX_TOOL_NAME && strspn(name.data, ALLOWED) == name.size;
    return fit ? name.data : NULL;
}

// The index of the first tool of that name, or the number of tools.
static size_t find_tool(const json_t *tools, const char *name) {
    size_t i = 0;
    while (i < json_array_size(tools) && strcmp(name_of(json_array_get(tools, i)), name) != 0) i++;
    return i;
}

static tritium_status check_tools(const json_t *tools, tritium_error *error) {
    if (tools && (!json_is_array(tools) || json_array_size(tools) > TRI_MAX_TOOLS))
        return REFUSE(error, "`tools` must be an array of at most %d functions", TRI_MAX_TOOLS);
    for (size_t i = 0; i < json_array_size(tools); i++) {
        const json_t *tool = json_array_get(tools, i);
        const json_t *parameters = tri_function_member(tool, "parameters");
        const char *name = name_of(tool);
        if (!name || (parameters && !json_is_object(parameters)))
            return REFUSE(error,
                          "`tools[%zu]` must be {\"type\": \"function\", \"function\": {\"name\": "
                          "..., \"parameters\": {...}}}, with a name of at most %d letters, digits "
                          "and any of _-.:/",
                          i, TRI_MAX_TOOL_NAME);
        if (find_tool(tools, name) != i) return REFUSE(error, "two tools are named %s", name);
    }
    return TRITIUM_OK;
}

// ---- The choice. `allowed` has a flag for each tool. ----

static tritium_status allow_named(const json_t *tools, const json_t *reference, bool *allowed,
                                  tritium_error *error) {
    const char *name = name_of(reference);
    if (!name) return REFUSE(error, "`tool_choice` must name a function as " A_FUNCTION);
    const size_t index = find_tool(tools, name);
    if (index == json_array_size(tools))
        return REFUSE(error, "`tool_choice` asks for %s, but `tools` has none of that name", name);
    allowed[index] = true;
    return TRITIUM_OK;
}

static tritium_status allow_listed(tri_tool_set *set, const json_t *tools, const json_t *choice,
                                   bool *allowed, tritium_error *error) {
    const json_t *inner = tri_json_member(choice, "allowed_tools");
    if (inner) choice = inner; // the Responses API has no such level
    const json_t *mode = tri_json_member(choice, "mode"), *list = json_object_get(choice, "tools");
    set->forced = tri_json_equals(mode, "required");
    if (!json_is_array(list) || (mode && !set->forced && !tri_json_equals(mode, "auto")))
        return REFUSE(error, "`allowed_tools` must be {\"mode\": \"auto\" or \"required\", "
                             "\"tools\": [" A_FUNCTION ", ...]}");
    for (size_t i = 0; i < json_array_size(list); i++)
        TRI_TRY(allow_named(tools, json_array_get(list, i), allowed, error));
    return TRITIUM_OK;
}

static tritium_status read_choice(tri_tool_set *set, const json_t *tools, const json_t *choice,
                                  bool *allowed, tritium_error *error) {
    if (tri_json_equals(choice, "none")) return TRITIUM_OK;
    if (tri_json_equals(json_object_get(choice, "type"), "allowed_tools"))
        return allow_listed(set, tools, choice, allowed, error);
    set->forced = choice && !tri_json_equals(choice, "auto");
    if (json_is_object(choice)) {
        set->parallel = false;
        return allow_named(tools, choice, allowed, error);
    }
    if (set->forced && !tri_json_equals(choice, "required"))
        return REFUSE(error,
                      "`tool_choice` must be \"auto\", \"none\", \"required\" or " A_FUNCTION);
    for (size_t i = 0; i < json_array_size(tools); i++) allowed[i] = true;
    return TRITIUM_OK;
}

tritium_status tri_tool_set_read(tri_tool_set *set, const json_t *request, tritium_error *error) {
    const json_t *tools = tri_json_member(request, "tools");
    const json_t *parallel = tri_json_member(request, "parallel_tool_calls");
    *set = (tri_tool_set){.parallel = !json_is_false(parallel), .fault = "parallel_tool_calls"};
    if (parallel && !json_is_boolean(parallel))
        return REFUSE(error, "`parallel_tool_calls` must be true or false");
    set->fault = "tools";
    TRI_TRY(check_tools(tools, error));

    set->fault = "tool_choice";
    bool allowed[TRI_MAX_TOOLS] = {false};
    TRI_TRY(read_choice(set, tools, tri_json_member(request, "tool_choice"), allowed, error));
    for (size_t i = 0; i < json_array_size(tools); i++)
        if (allowed[i]) set->tools[set->count++] = json_array_get(tools, i);
    if (set->forced && !set->count)
        return REFUSE(error, "`tool_choice` asks for a call, but there is no tool to call");
    return TRITIUM_OK;
}

// ---- Forms. A template's text shows its form, since it must render earlier calls. ----

static bool writes_tags(tri_span source) {
    return tri_span_contains(source, "<function=") && tri_span_contains(source, "<parameter=");
}

bool tri_template_supports_tools(tri_span source) {
    return tri_span_contains(source, "tools") && tri_span_contains(source, "<tool_call>") &&
           (writes_tags(source) || tri_span_contains(source, "\"arguments\"") ||
            tri_span_contains(source, "\\\"arguments\\\""));
}

tri_call_form tri_call_form_of(tri_span source, const tri_tool_set *set) {
    if (tri_template_supports_tools(source))
        return writes_tags(source) ? TRI_CALL_TAGS : TRI_CALL_WRAPPED;
    return set->count && !set->forced ? TRI_CALL_WRAPPED : TRI_CALL_BARE;
}
