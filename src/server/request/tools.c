// The library prompts for tools and reads the calls; it is given the same fields for both.
#include "server/request/tools.h"
#include "base/json.h"

// False when memory runs out.
static bool pass_fields(tri_request *request) {
    static const char *const KEYS[] = {"tools", "tool_choice", "parallel_tool_calls"};
    json_t *fields = json_object();
    bool good = fields != NULL;
    for (size_t i = 0; good && i < TRI_COUNT(KEYS); i++) {
        json_t *value = json_object_get(request->chat, KEYS[i]);
        good = !value || !json_object_set(fields, KEYS[i], value);
    }
    tri_buffer text = {0};
    good = good && !json_object_update(request->template_input, fields) &&
           tri_json_append(fields, JSON_COMPACT, &text);
    json_decref(fields);
    request->options.tools = request->tools = tri_buffer_take(&text);
    return good && request->tools;
}

bool tri_prepare_tools(tri_request *request, tri_fault *fault) {
    tri_tool_set set;
    tritium_error error;
    if (tri_tool_set_read(&set, request->chat, &error) != TRITIUM_OK)
        return TRI_REFUSE_FOR(fault, set.fault, &error);
    if (set.count == 0) return true;
    request->calls_tool = set.forced;
    request->options.chat = request->model->template;
    request->schema_param = request->schema ? NULL : "tools"; // of two, the message says which
    return pass_fields(request) || TRI_EXHAUSTED(fault);
}
